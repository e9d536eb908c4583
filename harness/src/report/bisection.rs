//! A bisection as sentences, and its chart of speed by commit.

use super::project::show_commit;
use crate::record::bisection::{Bisection, Commit, Range, Reason, Span};
use crate::text::{count, listed, show_percent};
use lanebench_plots::{Body, Figure, Interval, Intervals, Tone};

/// `+10%`
fn signed(ratio: f64) -> String {
    format!("{}{}", if ratio < 1.0 { "-" } else { "+" }, show_percent((ratio - 1.0).abs()))
}

fn show_span([low, value, high]: Span) -> String {
    format!("{} ({} to {})", signed(value), signed(low), signed(high))
}

impl Bisection {
    fn commit(&self, hash: &str) -> Option<&Commit> {
        self.commits.iter().find(|commit| commit.hash == hash)
    }

    fn named(&self, hash: &str) -> String {
        show_commit(hash, self.commit(hash).map_or("", |commit| &commit.subject))
    }

    pub(crate) fn headline(&self) -> String {
        let culprits = listed(&self.culprits.iter().map(|hash| self.named(hash)).collect::<Vec<_>>());
        let left: usize = self.ranges.iter().map(|range| range.commits).sum();
        match (self.culprits.len(), left) {
            (0, 0) => format!(
                "No culprit: no benchmark is slower at {} than at {}",
                self.named(&self.bad),
                self.named(&self.good)
            ),
            (0, _) => format!("No culprit was shown: a range of {} is left", count(left, "commit")),
            (1, _) => format!("The culprit is {culprits}"),
            _ => format!("The culprits are {culprits}"),
        }
    }

    pub(crate) fn reasons(&self) -> Vec<String> {
        let culprit = |hash: &String| {
            let (benchmark, span) = self.commit(hash)?.loss.clone()?;
            Some(format!("Against its parent, {hash:.7} changes the time of {benchmark} by {}.", show_span(span)))
        };
        let range = |Range { good, bad, commits, reason }: &Range| {
            let why = match reason {
                Reason::Creep => "The time creeps up there, and no half of it has lost enough to follow",
                Reason::Unusable => "The commits inside it cannot be built or timed",
                Reason::Unclear => "The timings did not settle it; a quieter machine may",
                Reason::Stopped => "The limit on time or on builds was reached; --resume goes on",
            };
            format!("The range {good:.12}..{bad:.12} ({}) is left. {why}.", count(*commits, "commit"))
        };
        let whole = self.commit(&self.bad).and_then(|commit| commit.time).zip(self.benchmarks.first());
        let whole = whole.map(|(span, benchmark)| {
            format!("From {:.7} to {:.7}, the time of {benchmark} changes by {}.", self.good, self.bad, show_span(span))
        });
        let passed: Vec<String> = self
            .commits
            .iter()
            .filter(|commit| commit.is_passed_over)
            .map(|commit| format!("{:.7}", commit.hash))
            .collect();
        let passed = (!passed.is_empty())
            .then(|| format!("It passed over {}, which cannot be built or timed.", listed(&passed)));
        let effort =
            format!("It took {}. Ranges in brackets are 95% confidence intervals.", count(self.builds, "build"));
        let found = self.culprits.iter().filter_map(culprit).chain(self.ranges.iter().map(range));
        found.chain(whole).chain(passed).chain([effort]).collect()
    }

    pub(crate) fn chart(&self) -> Option<Figure> {
        let row = |commit: &Commit| {
            let is_culprit = self.culprits.contains(&commit.hash);
            Some(Interval {
                label: format!("{:.7} {:.36}", commit.hash, commit.subject),
                span: commit.time?,
                tone: if is_culprit { Tone::Slower } else { Tone::Neutral },
                text: signed(commit.time?[1]) + if is_culprit { ", the culprit" } else { "" },
            })
        };
        Some(Figure {
            title: format!("The time of {} by commit", self.benchmarks.first()?),
            subtitle: "The commits that were timed, the oldest first; lines are 95% intervals".into(),
            caption: self.cpu.clone(),
            size: None,
            body: Body::Intervals(Intervals {
                x_label: format!("time ÷ time at {:.7} (log scale)", self.good),
                is_ratio: true,
                rows: self.commits.iter().filter_map(row).collect(),
            }),
        })
    }
}
