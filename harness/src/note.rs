//! Findings: Markdown whose numbers, tables and charts are generated from records.
//!
//! `<!--@ KIND FOLDER ARGUMENTS -->` and `<!--/-->` enclose what is generated; `notes/formats.md`
//! lists the kinds.

use crate::judge::decision::decide;
use crate::judge::{SPEEDUP, TIME, claims};
use crate::record::Record;
use crate::record::store;
use crate::report::table::{Table, markdown};
use crate::report::{chart_table, charts, explanation, page, tables};
use anyhow::{Context, Result, bail};
use indexmap::{IndexMap, IndexSet};
use lanebench_experiments::{Claim, Setting, find_named, parse_number};
use pulldown_cmark::{Event, Options, Parser};
use std::ops::Range;
use std::path::{Path, PathBuf};

/// The first comment in `text` whose content starts with `sign`: its whole span, and what follows the sign.
fn marker(text: &str, sign: char) -> Option<(Range<usize>, &str)> {
    text.match_indices("<!--").find_map(|(start, open)| {
        let rest = text[start + open.len()..].trim_start().strip_prefix(sign)?;
        let content = rest.split_once("-->").map_or(rest, |(content, _)| content);
        Some((start..(text.len() - rest.len() + content.len() + 3).min(text.len()), content))
    })
}

/// The text with all that is not HTML blanked, so that a page can show a marker as an example in any kind of code.
fn without_examples(text: &str) -> String {
    let mut visible: Vec<u8> = text.bytes().map(|byte| if byte == b'\n' { byte } else { b' ' }).collect();
    for (event, span) in Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter() {
        if let Event::Html(_) | Event::InlineHtml(_) = event {
            visible[span.clone()].copy_from_slice(text[span].as_bytes());
        }
    }
    String::from_utf8(visible).expect("spans hold whole characters")
}

/// Double quotes keep a name with spaces together.
fn words_of(head: &str) -> Vec<String> {
    let mut is_quoted = false;
    let ends_word = |letter: char| {
        is_quoted ^= letter == '"';
        letter.is_whitespace() && !is_quoted
    };
    let unquoted = |word: &str| word.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(word).into();
    head.split(ends_word).filter(|word| !word.is_empty()).map(unquoted).collect()
}

struct Block {
    kind: String,
    folder: String,
    arguments: Vec<String>,
    content: Range<usize>,
}

impl Block {
    /// `VARIANT [measure=M] [over=A,B] [AXIS=V1,V2]...`, as a claim without bounds.
    fn query(&self, record: &Record) -> Result<Claim> {
        let variant = |typed: &str| {
            find_named("variant", typed, &record.variants, |variant| &variant.name).map(|variant| variant.name.clone())
        };
        let (typed, terms) = self.arguments.split_first().context("a figure needs a variant")?;
        let mut claim =
            Claim { text: terms.join(" "), variant: variant(typed)?, measure: SPEEDUP.into(), ..Claim::default() };
        for term in terms {
            match term.split_once('=').with_context(|| format!("`{term}` is not KEY=VALUE"))? {
                ("measure", typed) => {
                    let known = [SPEEDUP, TIME].into_iter().chain(record.metrics.iter().map(String::as_str));
                    claim.measure = find_named("measure", typed, known, |measure| measure)?.into();
                }
                ("over", names) => claim.over = names.split(',').map(variant).collect::<Result<_, _>>()?,
                (typed, values) => {
                    let axis = find_named(
                        "axis",
                        typed,
                        record.cases.iter().take(1).flat_map(|case| case.axes.0.keys()),
                        |axis| axis,
                    )?;
                    let known = IndexSet::<&Setting>::from_iter(record.cases.iter().map(|case| &case.axes.0[axis]));
                    let value = |typed: &str| match parse_number(typed)
                        .map(Setting::Number)
                        .filter(|number| known.contains(number))
                    {
                        Some(number) => Ok(number),
                        None => find_named(
                            &format!("value of {axis}"),
                            typed,
                            known.iter().map(|&value| (value.to_string(), value)),
                            |(text, _)| text,
                        )
                        .map(|(_, value)| value.clone()),
                    };
                    claim.filter.0.insert(axis.clone(), values.split(',').map(value).collect::<Result<_, _>>()?);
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
        let mut blocks = Vec::new();
        let mut records = IndexMap::new();
        let visible = without_examples(&text);
        let mut done = 0;
        loop {
            let rest = &visible[done..];
            let line = |at: usize| visible[..=done + at].lines().count();
            let open = marker(rest, '@');
            let close = marker(rest, '/').filter(|(_, content)| content.trim().is_empty());
            if let Some((close, _)) =
                close.as_ref().filter(|(close, _)| open.as_ref().is_none_or(|(open, _)| close.start < open.start))
            {
                bail!("{}: line {} closes a block that nothing opened with <!--@", path.display(), line(close.start));
            }
            let Some((open, head)) = open else { break };
            let unclosed = || format!("{}: the block on line {} is incomplete", path.display(), line(open.start));
            let is_own =
                |close: &Range<usize>| close.start >= open.end && marker(&rest[open.end..close.start], '@').is_none();
            let close = close.map(|(close, _)| close).filter(is_own).with_context(unclosed)?;
            let mut words = words_of(head).into_iter();
            let (kind, folder) = words.next().zip(words.next()).with_context(unclosed)?;
            let arguments: Vec<String> = words.collect();
            for folder in [&folder].into_iter().chain(arguments.iter().filter(|_| kind == "decision")) {
                if !records.contains_key(folder) {
                    let record = store::load(&path.with_file_name(folder))?;
                    records.insert(
                        folder.clone(),
                        record.with_context(|| format!("{} names {folder}, which holds no record", path.display()))?,
                    );
                }
            }
            blocks.push(Block {
                kind: kind.to_lowercase(),
                folder,
                arguments,
                content: done + open.end..done + close.start,
            });
            done += close.end;
        }
        Ok(Self { path: path.into(), text, blocks, records })
    }

    /// The figures that the note states from one record: its claims, and the numbers in its text.
    pub(crate) fn figures(&self, folder: &str) -> Result<Vec<Claim>> {
        let mut figures = Vec::new();
        for block in self.blocks.iter().filter(|block| block.folder == folder) {
            match block.kind.as_str() {
                "figure" => figures.push(block.query(&self.records[folder])?),
                "claims" => figures.extend(block.claims(&self.records[folder])),
                _ => {}
            }
        }
        Ok(figures)
    }

    /// Whether all that the note takes from this record is numbers in its text.
    pub(crate) fn has_only_figures(&self, folder: &str) -> bool {
        let mut blocks = self
            .blocks
            .iter()
            .filter(|block| block.folder == folder || block.arguments.iter().any(|other| other == folder));
        blocks.all(|block| ["figure", "method"].contains(&block.kind.as_str()))
    }

    /// The note and its charts as the records give them, by path.
    pub(crate) fn generate(&self) -> Result<Vec<(PathBuf, String)>> {
        let mut files = Vec::new();
        let mut text = String::new();
        let mut copied = 0;
        for block in &self.blocks {
            let record = &self.records[&block.folder];
            let argument = block.arguments.join(" ");
            let missing = || format!("{}: {} has no data for `{argument}`", self.path.display(), block.folder);
            let chart = || {
                charts::all(record)
                    .into_iter()
                    .find(|(name, _)| *name == argument)
                    .map(|(_, figure)| figure)
                    .with_context(missing)
            };
            text += &self.text[copied..block.content.start];
            let generated = match block.kind.as_str() {
                "figure" => block.query(record).with_context(missing).and_then(|claim| {
                    Ok(claims::show(&claim, claims::judge(record, &claim).with_context(missing)?.mean.value))
                })?,
                "claims" => format!("\n\n{}\n", tables::claims_table(record, &block.claims(record)).to_markdown()),
                "variants" => {
                    let titled = |table: &Table| format!("{}:\n\n{}\n", markdown(&table.title), table.to_markdown());
                    format!("\n\n{}", String::from_iter(tables::variants_tables(record).iter().map(titled)))
                }
                "decision" => {
                    let records: Vec<_> = [&block.folder]
                        .into_iter()
                        .chain(&block.arguments)
                        .map(|folder| &self.records[folder])
                        .collect();
                    let decision = decide(&records).into_iter().next().with_context(missing)?;
                    let reasons =
                        String::from_iter(decision.reasons().iter().map(|reason| format!("- {}\n", markdown(reason))));
                    format!("\n\n**{}**\n\n{reasons}\n", markdown(&decision.headline()))
                }
                "cause" => {
                    let found =
                        explanation::explained(record).into_iter().find(|(case, _)| case.benchmark() == argument);
                    let lines = found.with_context(missing)?.1.summary();
                    format!("\n\n{}\n", String::from_iter(lines.iter().map(|line| format!("- {}\n", markdown(line)))))
                }
                "method" => format!("\n\n{}\n\n", markdown(&page::method(record))),
                "table" => chart().map(|figure| {
                    format!(
                        "\n\n{} ({}):\n\n{}\n",
                        markdown(&figure.title),
                        markdown(&figure.subtitle),
                        chart_table::to_table(&figure).to_markdown()
                    )
                    .replacen(" ():", ":", 1)
                })?,
                "chart" => {
                    let figure = chart()?;
                    let link = format!("{}/{argument}.svg", block.folder);
                    files.push((self.path.with_file_name(&link), figure.to_svg()));
                    format!("\n\n![{}]({})\n\n", markdown(&figure.title), link.replace(' ', "%20"))
                }
                other => bail!(
                    "{}: unknown block `{other}`; the kinds are figure, decision, cause, claims, variants, method, table and chart",
                    self.path.display()
                ),
            };
            text += &if self.text.contains("\r\n") { generated.replace('\n', "\r\n") } else { generated };
            copied = block.content.end;
        }
        files.push((self.path.clone(), text + &self.text[copied..]));
        Ok(files)
    }
}
