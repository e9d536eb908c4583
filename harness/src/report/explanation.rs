//! An explanation as sentences, a table, a diff of instructions and a chart.

use super::table::Table;
use crate::record::explanation::{Cause, Explanation, FunctionTime, HotLoop, Line};
use crate::record::{BASELINE, CaseRecord, Record};
use crate::text::{count, printable, show_nanoseconds, show_percent};
use lanebench_plots::{Body, Figure, Interval, Intervals, Tone, format_number};
use serde_json::json;

const MOST_FUNCTIONS: usize = 8;
const MOST_LINES: usize = 80;
const LONGEST_NAME: usize = 70;
/// A smaller share of the time is not written beside its instruction.
const LEAST_SHARE: f64 = 0.005;
/// A function is not listed if it has moved by less than this share of the first one's change.
const LEAST_CHANGE: f64 = 0.01;
/// From this factor on, one loop is said to handle more items in an iteration than the other.
const UNROLLED: f64 = 1.5;

/// A function's name without its parameters. A long one also loses its return type, the paths and arguments between its
/// angle brackets, and then its start, since the end is what tells it from others.
fn short(name: &str) -> String {
    let name = name.replace("(anonymous namespace)::", "");
    let mut name =
        name.split_once('(').map(|(start, _)| start).filter(|start| !start.is_empty()).unwrap_or(&name).to_string();
    let is_long = name.chars().count() > LONGEST_NAME;
    // `<a::B as c::D>::run` becomes `a::B::run`, and `int f<int>` becomes `int f`, then `f`.
    for pattern in [r"^<(\S+) as [^>]*>+", r"(\w)<[^<>]*>", r"^(?:[\w:*&]+ )+(\w+::)"] {
        let pattern = regex_lite::Regex::new(pattern).expect("it is valid");
        while is_long && pattern.is_match(&name) {
            name = pattern.replace(&name, "$1").into_owned();
        }
    }
    match name.char_indices().nth_back(LONGEST_NAME) {
        Some((cut, letter)) => format!("…{}", &name[cut + letter.len_utf8()..]),
        None => name,
    }
}

/// Calls and tails make a count a little uneven, so it is rounded.
fn show_items(items: f64, item: &str) -> String {
    if items < 0.95 { format!("{} {item}s", format_number(items)) } else { count(items.round() as usize, item) }
}

fn signed(nanoseconds: f64) -> String {
    format!("{}{}", if nanoseconds < 0.0 { "-" } else { "+" }, show_nanoseconds(nanoseconds.abs()))
}

impl Explanation {
    fn listed(&self) -> impl Iterator<Item = &FunctionTime> {
        let least = self.functions.first().map_or(0.0, |first| LEAST_CHANGE * first.change().abs());
        self.functions.iter().take(MOST_FUNCTIONS).filter(move |function| function.change().abs() >= least)
    }

    /// The two hot loops' instructions for an item, where they were counted. A longer loop may well have fewer.
    fn work_per_item(&self) -> Option<String> {
        let (hot_loop, item) = self.hot_loop.as_ref().zip(self.item.as_ref())?;
        let (items, lengths) = (hot_loop.items?, hot_loop.lengths());
        let [old, new] = [0, 1].map(|side| format!("{:.2}", lengths[side] as f64 / items[side]));
        let [before, after] =
            [0, 1].map(|side| format!("{} instructions for {}", lengths[side], show_items(items[side], item)));
        let factor = items[1] / items[0];
        let change = match hot_loop.vector_bits {
            _ if (1.0 / UNROLLED..UNROLLED).contains(&factor) => String::new(),
            [old, new] if old != new => String::new(),
            _ if factor > 1.0 => format!("The hot loop is unrolled {factor:.0} times as far. "),
            _ => format!("The hot loop is unrolled only 1/{:.0} as far. ", 1.0 / factor),
        };
        Some(format!(
            "{change}For each {item} the hot loop has {new} instructions in place of {old}: {after}, where it had {before}."
        ))
    }

    /// What kind of change it is.
    fn kind(&self) -> String {
        let pick = |slower: &'static str, faster: &'static str| if self.is_slower { slower } else { faster };
        let more = pick("more", "less");
        match &self.cause {
            Cause::Kernel => format!("It spends {more} time in the kernel, in system calls or page faults."),
            Cause::Allocator => format!("It spends {more} time in the memory allocator."),
            Cause::Waiting => format!("It spends {more} time waiting, such as in a sleep, for a lock or for a disk."),
            Cause::NotInlined { function, caller } => {
                format!("{} is {} inlined into {}.", short(function), pick("no longer", "now"), short(caller))
            }
            Cause::NarrowerVectors { function, fast_bits, slow_bits: 0 } => {
                let (state, verb) = (pick("no longer", "now"), pick("used", "uses"));
                format!("The hot loop of {} is {state} vectorised; it {verb} {fast_bits}-bit vectors.", short(function))
            }
            Cause::NarrowerVectors { function, fast_bits, slow_bits } => {
                let [old, new] = if self.is_slower { [fast_bits, slow_bits] } else { [slow_bits, fast_bits] };
                let how = pick("narrower", "wider");
                format!("The vectors in the hot loop of {} are {how}: {new} bits instead of {old}.", short(function))
            }
            Cause::MoreCalls { function, factor } => {
                let factor = if self.is_slower { *factor } else { 1.0 / factor };
                format!("{} is called {more} often: {factor:.1} times as many calls.", short(function))
            }
            Cause::SameCode { function, is_whole, calls_were_counted } => {
                let function = short(function);
                let calls = if *calls_were_counted { "" } else { "is called more often, " };
                let open = format!(
                    "lanebench cannot tell whether the slower side {calls}loops more often, waits longer for memory or branches, or lies badly in memory."
                );
                match is_whole {
                    true => format!("The instructions of {function} are the same. {open}"),
                    false => format!(
                        "The hot loop of {function} has the same instructions, and the code around it differs. {open}"
                    ),
                }
            }
            Cause::OtherLoop { function } => {
                let (side, other) = (pick("The new side", "The old side"), pick("old", "new"));
                format!(
                    "{side} spends its time in another loop of {}. The hot loop of {other} is there too.",
                    short(function)
                )
            }
            Cause::NewWork { function } => {
                format!("Only {} runs {}.", pick("the new side", "the old side"), short(function))
            }
            Cause::OtherCode { function } => {
                let lengths = self.hot_loop.as_ref().map(HotLoop::lengths).unwrap_or_default();
                format!(
                    "The hot loop of {} has other instructions, {} in place of {}. lanebench cannot tell which of them matter.",
                    short(function),
                    lengths[1],
                    lengths[0]
                )
            }
            Cause::Unknown => {
                "lanebench cannot tell what kind of change it is: no function that it can read stands out.".into()
            }
        }
    }

    /// The three lines that sum it up: the kind of change, and the two functions that moved most.
    pub(crate) fn summary(&self) -> Vec<String> {
        let line = |function: &FunctionTime| {
            let [old, new] = function.ns.map(show_nanoseconds);
            format!("{} goes from {old} to {new}.", short(&function.name))
        };
        let clear = self.listed().filter(|function| function.change().abs() > function.error_ns);
        let first = match (self.work_per_item(), &self.cause) {
            (Some(counts), Cause::OtherCode { .. } | Cause::NewWork { .. } | Cause::Unknown) => counts,
            (Some(counts), Cause::NarrowerVectors { .. }) => format!("{} {counts}", self.kind()),
            _ => self.kind(),
        };
        [first].into_iter().chain(clear.take(2).map(line)).collect()
    }

    pub(crate) fn table(&self, names: [&str; 2]) -> Table {
        let row = |function: &FunctionTime| {
            let [old, new] = function.ns.map(|ns| if ns > 0.0 { show_nanoseconds(ns) } else { "-".into() });
            let change = format!("{} ± {}", signed(function.change()), show_nanoseconds(function.error_ns));
            vec![short(&function.name), old, new, change, if function.same_code { "same" } else { "" }.into()]
        };
        Table::new("Where the time went", ["Function", names[0], names[1], "Change", "Code"], self.listed().map(row))
    }

    /// The hot loops as a diff, then their lines of source and the remarks.
    pub(crate) fn listing(&self, names: [&str; 2]) -> String {
        let lines = self.hot_loop.iter().flat_map(|hot_loop| hot_loop.listing(names));
        lines.chain(self.remarks.iter().cloned()).map(|line| printable(&line) + "\n").collect()
    }

    pub(crate) fn chart(&self, record: &Record, subject: &str, [old, new]: [&str; 2]) -> Figure {
        let reach = self.listed().map(|function| function.change().abs()).fold(0.0, f64::max);
        let units = [(1e9, "s"), (1e6, "ms"), (1e3, "µs")];
        let (scale, unit) = units.into_iter().find(|(scale, _)| reach >= *scale).unwrap_or((1.0, "ns"));
        let row = |function: &FunctionTime| Interval {
            label: short(&function.name),
            span: [-1.0, 0.0, 1.0].map(|side| (function.change() + side * function.error_ns) / scale),
            tone: match function.change() {
                change if change.abs() <= function.error_ns => Tone::Neutral,
                0.0.. => Tone::Slower,
                _ => Tone::Faster,
            },
            text: signed(function.change()) + if function.same_code { ", same code" } else { "" },
        };
        Figure {
            title: format!("The change by function in {subject}"),
            subtitle: "Orange is slower and blue is faster; lines show the error of sampling".into(),
            caption: record.machine.name(),
            size: None,
            body: Body::Intervals(Intervals {
                x_label: format!("time of {new} − time of {old} ({unit} per {})", record.item),
                is_ratio: false,
                rows: self.listed().map(row).collect(),
            }),
        }
    }
}

impl HotLoop {
    fn lengths(&self) -> [usize; 2] {
        [0, 1].map(|side| self.lines.iter().filter(|line| line.shares[side].is_some()).count())
    }

    fn listing(&self, names: [&str; 2]) -> Vec<String> {
        let side = |side: usize| {
            let (sign, name, function) = (["-", "+"][side], names[side], short(&self.functions[side]));
            format!("{sign} {name}: {} instructions, in {function}", self.lengths()[side])
        };
        let show = |line: &Line| {
            let [old, new] = line
                .shares
                .map(|share| share.filter(|&share| share >= LEAST_SHARE).map(show_percent).unwrap_or_default());
            let sign = match line.shares {
                [Some(_), None] => '-',
                [None, Some(_)] => '+',
                _ => ' ',
            };
            format!("{sign} {old:>5} {new:>5}  {:.LONGEST_NAME$}", line.text)
        };
        let mut lines =
            vec!["The hot loop, with each instruction's share of the time on both sides".into(), side(0), side(1)];
        // Each side keeps its first instructions, so that a long loop on one does not hide the other's.
        let mut seen = [0, 0];
        let is_shown = |line: &&Line| {
            (0..2).filter(|&side| line.shares[side].is_some()).for_each(|side| seen[side] += 1);
            (0..2).any(|side| line.shares[side].is_some() && seen[side] <= MOST_LINES / 2)
                || line.shares.iter().flatten().any(|&share| share >= 4.0 * LEAST_SHARE)
        };
        let shown: Vec<String> = self.lines.iter().filter(is_shown).map(show).collect();
        let rest = self.lines.len() - shown.len();
        lines.extend(shown);
        lines.extend((rest > 0).then(|| format!("  and {rest} more, each with under 2% of the time")));
        for (name, sources) in names.iter().zip(&self.sources) {
            lines.extend(
                sources.iter().map(|(line, share)| format!("{name} spends {} at {line:.120}", show_percent(*share))),
            );
        }
        lines
    }
}

/// An explanation, and what it is of.
pub(crate) struct Explained<'a> {
    pub(crate) case: &'a CaseRecord,
    /// A benchmark's name, or that of the variant which is set against the baseline.
    pub(crate) subject: String,
    /// The names of the two sides.
    pub(crate) sides: [&'a str; 2],
    pub(crate) explanation: &'a Explanation,
}

/// All that has been explained, the slowest first.
pub(crate) fn explained(record: &Record) -> Vec<Explained<'_>> {
    let mut all = Vec::new();
    for case in &record.cases {
        let of_project = case.explanation.iter().map(|explanation| (case.benchmark(), "new", &**explanation));
        let of_kernels =
            case.kernel_explanations.iter().map(|(name, explanation)| (name.clone(), &name[..], explanation));
        all.extend(of_project.chain(of_kernels).map(|(subject, side, explanation)| Explained {
            case,
            subject,
            sides: [&record.variants[BASELINE].name, side],
            explanation,
        }));
    }
    let ratio = |found: &Explained<'_>| {
        let functions = &found.explanation.functions;
        let [old, new] = [0, 1].map(|side| functions.iter().map(|function| function.ns[side]).sum::<f64>());
        new / old
    };
    all.sort_by(|a, b| ratio(b).total_cmp(&ratio(a)));
    all
}

/// `explain.json`
pub(super) fn to_json(record: &Record) -> serde_json::Result<String> {
    let function = |time: &FunctionTime| json!({ "name": time.name, "old_ns": time.ns[0], "new_ns": time.ns[1], "same_code": time.same_code });
    let entry = |Explained { subject, explanation, .. }: Explained<'_>| {
        let functions: Vec<_> = explanation.functions.iter().map(function).collect();
        let key = if record.project.is_some() { "benchmark" } else { "variant" };
        json!({ key: subject, "cause": explanation.cause, "summary": explanation.summary(), "functions": functions })
    };
    Ok(serde_json::to_string_pretty(&explained(record).into_iter().map(entry).collect::<Vec<_>>())? + "\n")
}

/// The first explained benchmark's three lines.
pub(super) fn first_lines(record: &Record) -> Vec<String> {
    let Some(first) = explained(record).into_iter().next() else { return Vec::new() };
    let mut lines = first.explanation.summary();
    lines[0] = format!("The cause in {}: {}", first.subject, lines[0]);
    lines
}

#[cfg(test)]
mod tests {
    use super::short;

    #[test]
    fn a_long_name_keeps_what_tells_it_from_others() {
        for (name, expected) in [
            (
                "std::pair<unsigned char const*, long> snappy::DecompressBranchless<char*>(char const*)",
                "snappy::DecompressBranchless",
            ),
            (
                "<base64::engine::general_purpose::GeneralPurpose as base64::engine::Engine>::decode",
                "base64::engine::general_purpose::GeneralPurpose::decode",
            ),
            ("int sum<int>(int)", "int sum<int>"),
        ] {
            assert_eq!(short(name), expected);
        }
    }
}
