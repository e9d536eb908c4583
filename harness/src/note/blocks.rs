//! What each kind of marker gives: its text, and the figures that it states.

use super::{Block, Note};
use crate::files::digest;
use crate::judge::answer::Answer;
use crate::judge::decision::decide;
use crate::judge::labels::size_groups;
use crate::judge::{SPEEDUP, claims};
use crate::record::{BASELINE, CaseRecord, Record};
use crate::report::chart::words::ChartWords;
use crate::report::chart::{self, Dataset, Drawn};
use crate::report::opening::Finding;
use crate::report::table::{Table, markdown};
use crate::report::{explanation, page, tables};
use anyhow::{Context, Result, bail, ensure};
use lanebench_experiments::{Claim, Filter, Setting, VARIANT, Vocabulary, find_named, parse_values, to_name};

/// A number that a note states, or that lies behind something that it shows.
#[derive(Clone)]
pub(crate) struct Stated {
    /// Of its record, as the note names it.
    pub(crate) folder: String,
    /// The chart, table or ruling that it is one of many figures of.
    pub(crate) part_of: Option<String>,
    pub(crate) text: String,
    /// Its variant, its measure, and what it is divided by.
    pub(crate) claim: Claim,
    /// The numbers of the cases over which it is a mean.
    pub(crate) cases: Vec<usize>,
}

/// What a marker gives.
#[derive(Default)]
pub(super) struct Generated {
    pub(super) text: String,
    /// A chart's path from the note's folder, and its SVG.
    pub(super) file: Option<(String, String)>,
    pub(super) figures: Vec<Stated>,
}

fn numbers(cases: &[&CaseRecord]) -> Vec<usize> {
    cases.iter().map(|case| case.index).collect()
}

fn speedup_of(record: &Record, variant: usize, over: Option<usize>) -> Claim {
    let name = |variant: usize| record.variants[variant].name.clone();
    Claim {
        variant: name(variant),
        measure: SPEEDUP.into(),
        over: over.map(name).into_iter().collect(),
        ..Claim::default()
    }
}

fn bullets(lines: &[String]) -> String {
    lines.iter().map(|line| format!("- {}\n", markdown(line))).collect()
}

fn titled(table: &Table) -> String {
    format!("{}:\n\n{}\n", markdown(&table.title), table.to_markdown())
}

/// `VARIANT [measure=M] [over=A,B] [AXIS=V1,V2]... [PARAMETER=V]...`, as a claim without bounds.
fn query(record: &Record, arguments: &[String]) -> Result<Claim> {
    let known = Dataset::of(record);
    let (typed, terms) = arguments.split_first().context("a figure needs a variant")?;
    let mut claim = Claim { text: terms.join(" "), measure: SPEEDUP.into(), ..Claim::default() };
    let mut params = Filter::default();
    for term in terms {
        match term.split_once('=').with_context(|| format!("`{term}` is not KEY=VALUE"))? {
            ("measure", typed) => claim.measure = known.measure(typed)?,
            ("over", names) => {
                let name = |typed| {
                    find_named("variant", typed, &record.variants, |variant| &variant.name)
                        .map(|found| found.name.clone())
                };
                claim.over = names.split(',').map(name).collect::<Result<_, _>>()?;
            }
            (typed, values) => {
                let name = known.dimension(typed)?;
                let values =
                    parse_values(values)?.iter().map(|value| known.value(&name, value)).collect::<Result<_, _>>()?;
                if record.params().contains(&name) { &mut params } else { &mut claim.filter }.0.insert(name, values);
            }
        }
    }
    let name = known.value(VARIANT, &Setting::from(&typed[..]))?.to_string();
    let mut named = record
        .variants
        .iter()
        .filter(|variant| [&variant.name[..], variant.stem()].contains(&&name[..]) && params.admits(&variant.params));
    claim.variant = named.next().with_context(|| format!("{name} has no such setting"))?.name.clone();
    ensure!(named.next().is_none(), "a figure is of one setting of {name}; give each of its parameters one value");
    Ok(claim)
}

impl Note {
    fn of_claim(&self, block: &Block, claim: Claim) -> Stated {
        let cases = numbers(&self.records[&block.folder].cases_of(&claim.filter));
        Stated { folder: block.folder.clone(), part_of: None, text: claim.text.clone(), claim, cases }
    }

    /// The mean speedup at each size, of each of `variants`.
    fn means(&self, folder: &str, variants: &[usize], part_of: &str) -> Vec<Stated> {
        let record = &self.records[folder];
        let mut figures = Vec::new();
        for group in size_groups(record, &record.swept_cases()) {
            let is_timed =
                |variant: &&usize| **variant != BASELINE && group.cases.iter().any(|case| case.is_timed(**variant));
            figures.extend(variants.iter().filter(is_timed).map(|&variant| Stated {
                folder: folder.into(),
                part_of: Some(part_of.into()),
                text: group.label.clone(),
                claim: speedup_of(record, variant, None),
                cases: numbers(&group.cases),
            }));
        }
        figures
    }

    fn decision(&self, block: &Block) -> Result<Generated> {
        let records: Vec<&Record> = block.folders.iter().map(|folder| &self.records[folder]).collect();
        let decision = decide(&records).into_iter().next().context("the record has no ruling")?;
        let figures = block
            .folders
            .iter()
            .flat_map(|folder| self.means(folder, &self.records[folder].proposed, "the ruling"))
            .collect();
        let text = format!("\n\n**{}**\n\n{}\n", markdown(&decision.headline()), bullets(&decision.reasons()));
        Ok(Generated { text, file: None, figures })
    }

    /// Its figures are the lead of the best choice over the next variant, on each input.
    fn answer(&self, block: &Block) -> Result<Generated> {
        let record = &self.records[&block.folder];
        let answer = Answer::of(record);
        let text = match &block.arguments.join(" ").to_lowercase()[..] {
            "" => {
                let finding = Finding::of_answer(&answer);
                format!("\n\n**{}**\n\n{}\n", markdown(&finding.headline), bullets(&finding.reasons))
            }
            "ranking" => format!("\n\n{}", titled(&answer.ranking_table())),
            "cases" => format!("\n\n{}", titled(&answer.cases_table())),
            other => bail!("an answer's part is `ranking` or `cases`, not `{other}`"),
        };
        let lead = |(contest, ranking): (&crate::judge::answer::Contest<'_>, &crate::judge::answer::Ranking)| {
            let case = contest.timings[ranking.best()].case;
            Some(Stated {
                folder: block.folder.clone(),
                part_of: Some("the answer".into()),
                text: crate::judge::labels::Labels::new(record).of(case),
                claim: speedup_of(record, ranking.best().variant, Some(ranking.next_variant()?)),
                cases: vec![case.index],
            })
        };
        Ok(Generated { text, file: None, figures: answer.swept().filter_map(lead).collect() })
    }

    /// A chart, or with `is_table` its numbers.
    fn chart(&self, block: &Block, is_table: bool) -> Result<Generated> {
        let (name, arguments): (Vec<String>, Vec<String>) =
            block.arguments.iter().cloned().partition(|word| word.starts_with("name="));
        let (mut words, others) = ChartWords::from_marker(&arguments)?;
        match others.into_iter().filter(|word| !block.folders.contains(word)).collect::<Vec<_>>()[..] {
            [] => {}
            [stored] => words.chart = Some(stored.clone()),
            [.., last] => bail!("`{last}` is no folder with a record, no chart's name and no KEY=VALUE"),
        }
        let named: Vec<(&str, &Record)> =
            block.folders.iter().map(|folder| (&folder[..], &self.records[folder])).collect();
        let data = Dataset::new(&named);
        let Drawn { figure, points } = words.draw(&data)?;
        let name = match (name.last(), &words.chart) {
            (Some(given), _) => to_name(&given["name=".len()..]),
            (None, Some(stored)) if words.changes_nothing() && named.len() == 1 => stored.clone(),
            (None, _) => format!("chart-{:.6}", digest(block.arguments.join(" ").as_bytes())),
        };
        let stated = |point: chart::Plotted<'_>| {
            let place =
                point.place.iter().filter(|(name, _)| ![VARIANT, lanebench_experiments::MACHINE].contains(&&name[..]));
            let show = |(name, value): (&String, &Option<Setting>)| {
                Some(format!("{name}={}", data.show(name, value.as_ref()?)))
            };
            Stated {
                folder: block.folders[point.record].clone(),
                part_of: Some(format!("the {} \"{}\"", block.kind, figure.title)),
                text: place.filter_map(show).collect::<Vec<_>>().join(" "),
                claim: Claim {
                    measure: point.measure,
                    over: point.over,
                    ..speedup_of(named[point.record].1, point.variant, None)
                },
                cases: numbers(&point.cases),
            }
        };
        let figures = points.into_iter().map(stated).collect();
        if is_table {
            let title = if figure.subtitle.is_empty() {
                figure.title.clone()
            } else {
                format!("{}. {}", figure.title, figure.subtitle)
            };
            return Ok(Generated {
                text: format!("\n\n{}", titled(&Table { title, ..chart::table::to_table(&figure) })),
                file: None,
                figures,
            });
        }
        let link = format!("{}/{name}.svg", block.folder.trim_end_matches('/'));
        let text = format!("\n\n![{}]({})\n\n", markdown(&figure.title), link.replace(' ', "%20"));
        Ok(Generated { text, file: Some((link, figure.to_svg())), figures })
    }

    pub(super) fn generate_block(&self, block: &Block) -> Result<Generated> {
        let record = &self.records[&block.folder];
        let (text, figures) = match block.kind.as_str() {
            "chart" => return self.chart(block, false),
            "table" => return self.chart(block, true),
            "decision" => return self.decision(block),
            "answer" => return self.answer(block),
            "figure" => {
                let claim = query(record, &block.arguments)?;
                let lacks_clock = claim.measure == crate::judge::CYCLES && record.clock.is_none();
                let cause = if lacks_clock {
                    "the record has no cycles, since its clock rate was not measured"
                } else {
                    "the record has no data for it"
                };
                (
                    claims::show(&claim, claims::judge(record, &claim).context(cause)?.mean.value),
                    vec![self.of_claim(block, claim)],
                )
            }
            "claims" => {
                let is_kept = |claim: &&Claim| {
                    block.arguments.is_empty() || block.arguments.iter().any(|source| claim.source.contains(source))
                };
                let kept = record
                    .definition
                    .claims
                    .iter()
                    .filter(is_kept)
                    .filter(|claim| claims::judge(record, claim).is_some());
                let text = format!("\n\n{}\n", tables::claims_table(record, kept.clone()).to_markdown());
                (text, kept.map(|claim| self.of_claim(block, claim.clone())).collect())
            }
            "variants" => (
                format!("\n\n{}", String::from_iter(tables::variants_tables(record).iter().map(titled))),
                self.means(&block.folder, &record.competitors(), "the table of variants"),
            ),
            "cause" => {
                let all = explanation::explained(record);
                let subject = block.arguments.join(" ");
                let found = if subject.is_empty() && all.len() == 1 {
                    &all[0]
                } else {
                    find_named("explanation", &subject, &all, |found| &found.subject)?
                };
                let variant = record.variant(&found.subject).or(record.proposed.first().copied());
                let stated = |variant| Stated {
                    text: format!("the cause in {}", found.subject),
                    cases: vec![found.case.index],
                    ..self.of_claim(block, speedup_of(record, variant, None))
                };
                (format!("\n\n{}\n", bullets(&found.explanation.summary())), variant.map(stated).into_iter().collect())
            }
            "method" => (format!("\n\n{}\n\n", markdown(&page::method(record))), Vec::new()),
            other => bail!(
                "unknown block `{other}`; the kinds are figure, answer, decision, cause, claims, variants, method, table and chart"
            ),
        };
        Ok(Generated { text, file: None, figures })
    }
}
