//! Findings: Markdown whose numbers, tables and charts are generated from records.
//!
//! `<!--@ KIND FOLDER ARGUMENTS -->` and `<!--/-->` enclose what is generated; `notes/formats.md`
//! lists the kinds.

use crate::analysis::{SPEEDUP, claims};
use crate::record::Record;
use crate::report::table::markdown;
use crate::report::{charts, page};
use crate::store;
use anyhow::{Context, Result, bail};
use indexmap::IndexMap;
use lanebench_experiments::{Claim, Setting};
use std::ops::Range;
use std::path::{Path, PathBuf};

const OPEN: &str = "<!--@ ";
const CLOSE: &str = "<!--/-->";

struct Block {
    kind: String,
    folder: String,
    arguments: Vec<String>,
    content: Range<usize>,
}

impl Block {
    /// `VARIANT [measure=M] [over=A,B] [AXIS=V1,V2]...`, as a claim without bounds.
    fn query(&self) -> Result<Claim> {
        let (variant, terms) = self.arguments.split_first().context("a figure needs a variant")?;
        let mut claim =
            Claim { text: terms.join(" "), variant: variant.clone(), measure: SPEEDUP.into(), ..Claim::default() };
        for term in terms {
            match term.split_once('=').with_context(|| format!("`{term}` is not KEY=VALUE"))? {
                ("measure", measure) => claim.measure = measure.into(),
                ("over", names) => claim.over = names.split(',').map(String::from).collect(),
                (axis, values) => {
                    _ = claim.filter.0.insert(
                        axis.into(),
                        values
                            .split(',')
                            .map(|value| value.parse().map_or(Setting::Name(value.into()), Setting::Number))
                            .collect(),
                    )
                }
            }
        }
        Ok(claim)
    }

    /// The claims whose source has the argument in it, or all.
    fn claims(&self, record: &Record) -> Vec<Claim> {
        record
            .definition
            .claims
            .iter()
            .filter(|claim| {
                self.arguments.is_empty() || self.arguments.iter().any(|source| claim.source.contains(source))
            })
            .cloned()
            .collect()
    }
}

pub(crate) struct Note {
    path: PathBuf,
    text: String,
    blocks: Vec<Block>,
    /// By folder, as the note names it.
    pub(crate) records: IndexMap<String, Record>,
}

impl Note {
    pub(crate) fn load(path: &Path) -> Result<Self> {
        let text = store::read_text(path)?;
        let (mut blocks, mut records) = (Vec::new(), IndexMap::new());
        for (start, _) in text.match_indices(OPEN) {
            let unclosed =
                || format!("{}: the block on line {} is incomplete", path.display(), text[..=start].lines().count());
            let (head, rest) = text[start + OPEN.len()..].split_once("-->").with_context(unclosed)?;
            let len = rest
                .find(CLOSE)
                .filter(|&len| !rest[..len].contains(OPEN) && !head.contains(OPEN))
                .with_context(unclosed)?;
            let mut words = head.split_whitespace().map(String::from);
            let (kind, folder) = words.next().zip(words.next()).with_context(unclosed)?;
            if !records.contains_key(&folder) {
                let record = store::load(&path.with_file_name(&folder))?
                    .with_context(|| format!("{} names {folder}, which holds no record", path.display()))?;
                records.insert(folder.clone(), record);
            }
            let content = text.len() - rest.len();
            blocks.push(Block { kind, folder, arguments: words.collect(), content: content..content + len });
        }
        Ok(Self { path: path.into(), text, blocks, records })
    }

    /// The figures that the note states from one record: its claims, and the numbers in its text.
    pub(crate) fn figures(&self, folder: &str) -> Result<Vec<Claim>> {
        let mut figures = Vec::new();
        for block in self.blocks.iter().filter(|block| block.folder == folder) {
            match block.kind.as_str() {
                "figure" => figures.push(block.query()?),
                "claims" => figures.extend(block.claims(&self.records[folder])),
                _ => {}
            }
        }
        Ok(figures)
    }

    /// The note and its charts as the records give them, by path.
    pub(crate) fn generate(&self) -> Result<Vec<(PathBuf, String)>> {
        let (mut files, mut text, mut copied) = (Vec::new(), String::new(), 0);
        for block in &self.blocks {
            let (record, argument) = (&self.records[&block.folder], block.arguments.join(" "));
            let missing = || format!("{}: {} has no data for `{argument}`", self.path.display(), block.folder);
            let chart = || {
                charts::all(record)
                    .into_iter()
                    .find(|(name, _)| *name == argument)
                    .map(|(_, figure)| figure)
                    .with_context(missing)
            };
            text += &self.text[copied..block.content.start];
            text += &match block.kind.as_str() {
                "figure" => block.query().and_then(|claim| {
                    Ok(claims::show(&claim, claims::judge(record, &claim).with_context(missing)?.mean.value))
                })?,
                "claims" => format!("\n\n{}\n", page::claims_table(record, &block.claims(record)).to_markdown()),
                "variants" => format!("\n\n{}\n", page::variants_table(record).to_markdown()),
                "method" => format!("\n\n{}\n\n", markdown(&page::method(record))),
                "table" => chart().map(|figure| {
                    format!(
                        "\n\n{} ({}):\n\n{}\n",
                        markdown(&figure.title),
                        markdown(&figure.subtitle),
                        charts::to_table(&figure).to_markdown()
                    )
                    .replacen(" ():", ":", 1)
                })?,
                "chart" => {
                    let (figure, link) = (chart()?, format!("{}/{argument}.svg", block.folder));
                    files.push((self.path.with_file_name(&link), figure.to_svg()));
                    format!("\n\n![{}]({link})\n\n", markdown(&figure.title))
                }
                other => bail!(
                    "{}: unknown block `{other}`; the kinds are figure, claims, variants, method, table and chart",
                    self.path.display()
                ),
            };
            copied = block.content.end;
        }
        files.push((self.path.clone(), text + &self.text[copied..]));
        Ok(files)
    }
}
