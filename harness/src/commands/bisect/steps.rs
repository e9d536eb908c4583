//! Builds and times the commits that a bisection asks for. Each step is a `diff`, with a folder of its own.

use crate::commands::diff::Common;
use crate::commands::explain::project::{chosen, explain};
use crate::commands::session::run_into;
use crate::judge::bisection::{Comparison, History, Losses};
use crate::judge::stats::Estimate;
use crate::plan::builds::Sources;
use crate::process::OutOfTime;
use crate::project::benchmarks::Diff;
use crate::project::working_copy::WorkingCopy;
use crate::project::{NEW, Project, Side};
use crate::record::bisection::Commit;
use crate::record::{CONTROL, Record};
use crate::report::project::show_commit;
use anyhow::{Context, Result};
use indexmap::IndexMap;
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Instant;

/// A search that has built this many commits is chasing noise.
const MOST_BUILDS: usize = 60;

pub(super) struct Steps<'s> {
    project: &'s Project<'s>,
    common: &'s Common,
    /// The files of the bad commit, which `--overlay` lays over every other.
    newest: Sources,
    deadline: Option<Instant>,
    pub(super) followed: Vec<String>,
    /// `None` for a commit that does not build.
    built: IndexMap<String, Option<Rc<Side>>>,
    passed_over: HashSet<String>,
    /// The first followed benchmark's time, over that at the good commit.
    times: HashMap<String, Estimate>,
    /// By commit, its parent and the record of the two.
    confirmed: HashMap<String, (String, Record)>,
}

impl<'s> Steps<'s> {
    pub(super) fn new(project: &'s Project<'s>, common: &'s Common, bad: &str) -> Result<Self> {
        let (followed, built, passed_over, times, confirmed) = Default::default();
        let deadline = common.judging.time_limit().map(|limit| Instant::now() + limit);
        let newest = project.sources(Some(bad.into()))?;
        Ok(Self { project, common, newest, deadline, followed, built, passed_over, times, confirmed })
    }

    pub(super) fn builds(&self) -> usize {
        self.built.len()
    }

    fn side(&mut self, commit: &str) -> Result<Rc<Side>> {
        if let Some(known) = self.built.get(commit) {
            return known.clone().context("it does not build");
        }
        let started = Instant::now();
        let mut sources = self.project.sources(Some(commit.into()))?;
        let side = self.project.side(&mut sources, NEW, Some(&self.newest)).map(Rc::new);
        self.built.insert(commit.into(), side.as_ref().ok().cloned());
        // The time limit does not count builds.
        self.deadline = self.deadline.map(|deadline| deadline + started.elapsed());
        side
    }

    /// Gives `work` the two commits, ready to be timed on the benchmarks that are followed.
    fn with_diff<T>(&mut self, commits: [&str; 2], work: impl FnOnce(&Self, &mut Diff<'_>) -> Result<T>) -> Result<T> {
        let [old, new] = [self.side(commits[0])?, self.side(commits[1])?];
        self.project.check([&old, &new])?;
        let settings = self.common.settings();
        let copies = [
            WorkingCopy::new(&old, self.project.cache, &settings)?,
            WorkingCopy::new(&new, self.project.cache, &settings)?,
        ];
        let only = Some(&self.followed[..]).filter(|followed| !followed.is_empty());
        copies.iter().for_each(|copy| copy.set_deadline(self.deadline));
        work(self, &mut Diff::new(self.project, copies.each_ref(), only, &settings)?)
    }

    fn time(&self, diff: &mut Diff<'_>, name: &str) -> Result<Record> {
        let judging = &self.common.judging;
        let out: PathBuf = judging.out.join("bisect").join(name);
        let left = self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        diff.keep_origin(&out, judging.resume)?;
        let limit = left.or(self.common.time_limit());
        Ok(run_into(&out, &[diff], judging.resume, limit, &crate::judge::sampling::next)?.remove(0))
    }

    pub(super) fn time_ends(&mut self, good: &str, bad: &str) -> Result<Record> {
        self.times.insert(good.into(), Estimate::exact(1.0));
        self.with_diff([good, bad], |steps, diff| steps.time(diff, &format!("ends-{good:.12}-{bad:.12}")))
    }

    /// From now on only these benchmarks are timed. Returns what they have lost between the ends.
    pub(super) fn follow(&mut self, ends: &Record, benchmarks: Vec<String>) -> Losses {
        self.followed = benchmarks;
        let losses = self.losses(ends).unwrap_or_default();
        self.times.extend(self.newest.commit.clone().zip(losses.first().copied()));
        losses
    }

    /// `None` unless every benchmark that is followed was timed.
    fn losses(&self, record: &Record) -> Option<Losses> {
        let loss = |name: &String| {
            let case = record.cases.iter().find(|case| case.benchmark() == *name)?;
            Some(record.weigh(&[case], CONTROL + 1).filter(|_| record.has_a_say(case, CONTROL + 1))?.speedup.inverse())
        };
        self.followed.iter().map(loss).collect()
    }

    fn tell(&self, old: &str, new: &str, result: &str) {
        let commit = show_commit(new, &self.project.cache.repository.subject(new));
        crate::tell(&format!("{commit} against {old:.7}: {result}"));
    }

    /// One step, and its record if it was timed.
    fn step(&mut self, old: &str, new: &str, kind: &str) -> Result<(Comparison, Option<Record>)> {
        if self.passed_over.contains(new) {
            return Ok((Comparison::Unusable, None));
        } else if self.builds() >= MOST_BUILDS || self.deadline.is_some_and(|deadline| Instant::now() > deadline) {
            return Ok((Comparison::Stopped, None));
        }
        let tried = self.with_diff([old, new], |steps, diff| {
            let name = format!("{kind}-{old:.12}-{new:.12}");
            Ok(if diff.runs_same_code()? { None } else { Some(steps.time(diff, &name)) })
        });
        let (cause, record) = match tried {
            Ok(None) => {
                self.tell(old, new, "both run the same code, so it is not timed");
                self.place(old, new, Estimate::exact(1.0));
                return Ok((Comparison::SameCode, None));
            }
            Ok(Some(record)) => ("a benchmark fails there, is missing or does other work".into(), Some(record?)),
            Err(error) if error.is::<OutOfTime>() => return Ok((Comparison::Stopped, None)),
            // A full disk or the like is no fault of the commit's.
            Err(error) if error.chain().any(|cause| cause.is::<std::io::Error>()) => return Err(error),
            Err(error) => {
                crate::files::require_room(&self.project.cache.passing())?;
                (format!("{error:#}").lines().next().unwrap_or_default().trim_end_matches(':').to_string(), None)
            }
        };
        let comparison = match record.as_ref().map(|record| (record, self.losses(record))) {
            Some((record, _)) if record.is_cut_short => Comparison::Stopped,
            Some((record, Some(losses))) => {
                let first = record.cases.iter().find(|case| case.benchmark() == self.followed[0]);
                let change = first
                    .and_then(|case| record.weigh(&[case], CONTROL + 1))
                    .map(|weighed| record.change(&weighed).at(""));
                self.tell(old, new, &format!("{} {}", self.followed[0], change.unwrap_or_default()));
                self.place(old, new, losses[0]);
                Comparison::Timed(losses)
            }
            _ => {
                self.tell(old, new, &format!("passed over, since {cause}"));
                // A commit that has been timed is sound, so the fault is the other's.
                self.passed_over.extend(
                    [old, new].into_iter().filter(|commit| !self.times.contains_key(*commit)).map(String::from),
                );
                Comparison::Unusable
            }
        };
        Ok((comparison, record))
    }

    fn place(&mut self, old: &str, new: &str, loss: Estimate) {
        if let Some(&before) = self.times.get(old) {
            self.times.entry(new.into()).or_insert(loss.over(before.inverse()));
        }
    }

    /// Explains each culprit's worst benchmark, and returns the record of the last.
    pub(super) fn explain(&mut self, culprits: &[String]) -> Result<Option<Record>> {
        let mut last = None;
        for culprit in culprits {
            let (parent, mut record) = self.confirmed[culprit].clone();
            let worst: Vec<String> = chosen(&record, None).into_iter().take(1).collect();
            crate::commands::print_result(format!("\nAt {culprit:.7}:"))?;
            let explained = self.with_diff([&parent, culprit], |_, diff| {
                diff.share_data(&worst).and_then(|()| explain(diff, &mut record, &worst))
            });
            explained.err().iter().for_each(|error| crate::tell(&format!("it cannot be explained: {error:#}")));
            last = Some(record);
        }
        Ok(last)
    }

    /// Those that were looked at, the oldest first.
    pub(super) fn commits(&self, culprits: &[String]) -> Result<Vec<Commit>> {
        let repository = &self.project.cache.repository;
        let span = |estimate: Estimate| [estimate.low, estimate.value, estimate.high];
        let commit = |hash: &String| {
            let record = self.confirmed.get(hash).filter(|_| culprits.contains(hash));
            let losses = record.and_then(|(_, record)| self.losses(record)).unwrap_or_default();
            let worst = self.followed.iter().zip(losses).max_by(|a, b| a.1.value.total_cmp(&b.1.value));
            let ancestors: usize = repository.ask(&["rev-list", "--count", hash])?.parse()?;
            let commit = Commit {
                hash: hash.clone(),
                subject: repository.subject(hash),
                time: self.times.get(hash).copied().map(span),
                loss: worst.map(|(name, loss)| (name.clone(), span(loss))),
                is_passed_over: self.passed_over.contains(hash),
            };
            Ok((ancestors, commit))
        };
        let mut all: Vec<(usize, Commit)> = self.built.keys().map(commit).collect::<Result<_>>()?;
        all.sort_by_key(|(ancestors, _)| *ancestors);
        Ok(all.into_iter().map(|(_, commit)| commit).collect())
    }
}

impl History for Steps<'_> {
    fn line(&self, good: &str, bad: &str) -> Result<Vec<String>> {
        self.project.cache.repository.line_of_descent(good, bad)
    }

    fn merged_branches(&self, parent: &str, commit: &str) -> Result<Vec<[String; 2]>> {
        let repository = &self.project.cache.repository;
        let parents = repository.ask(&["rev-parse", &format!("{commit}^@")])?;
        let branch = |tip: &str| Some([repository.ask(&["merge-base", parent, tip]).ok()?, tip.to_string()]);
        Ok(parents.lines().filter_map(branch).filter(|[fork, tip]| fork != tip).collect())
    }

    fn may_undo(&self, parent: &str, culprit: &str, later: &[String]) -> Result<Vec<usize>> {
        let repository = &self.project.cache.repository;
        let changed = |old: &str, new: &str| -> Result<HashSet<String>> {
            Ok(repository.ask(&["diff-tree", "-r", "--name-only", old, new])?.lines().map(String::from).collect())
        };
        let files = changed(parent, culprit)?;
        let mut found = Vec::new();
        for place in 1..later.len() {
            if !changed(&later[place - 1], &later[place])?.is_disjoint(&files) {
                found.push((!changed(parent, &later[place])?.is_disjoint(&files), place));
            }
        }
        found.sort_unstable();
        Ok(found.into_iter().map(|(_, place)| place).collect())
    }

    fn compare(&mut self, old: &str, new: &str) -> Result<Comparison> {
        Ok(self.step(old, new, "step")?.0)
    }

    fn confirm(&mut self, parent: &str, commit: &str) -> Result<Comparison> {
        let (comparison, record) = self.step(parent, commit, "confirmation")?;
        self.confirmed.extend(record.map(|record| (commit.to_string(), (parent.to_string(), record))));
        Ok(comparison)
    }
}
