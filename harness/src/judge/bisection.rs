//! Which commits to compare next, and when one of them is the culprit.
//!
//! Both halves of a range are measured, each as a pair, and the search enters every half that has lost enough. So it
//! finds two culprits as well as one, and none where the loss has crept in.

use super::stats::Estimate;
use crate::record::bisection::{Range, Reason};
use anyhow::Result;

/// A half is entered if it has this share of the whole loss, although that is within the tolerance.
const LEAST_SHARE: f64 = 0.25;
/// The most later commits that are timed to see whether they undo a culprit's loss.
const MOST_UNDOERS: usize = 3;

/// For each benchmark that is followed, new's time over old's.
pub(crate) type Losses = Vec<Estimate>;

pub(crate) enum Comparison {
    Timed(Losses),
    SameCode,
    /// One of the two commits cannot be built or timed.
    Unusable,
    /// No more may be built or timed.
    Stopped,
}

/// A repository's commits, and the means to time them.
pub(crate) trait History {
    /// A line of descent from `good` to `bad`, both included.
    fn line(&self, good: &str, bad: &str) -> Result<Vec<String>>;
    /// If `commit` merges branches into `parent`: where each left it, and its tip.
    fn merged_branches(&self, parent: &str, commit: &str) -> Result<Vec<[String; 2]>>;
    /// The places in `later` of the commits that change the culprit's files again, those that restore them first.
    fn may_undo(&self, parent: &str, culprit: &str, later: &[String]) -> Result<Vec<usize>>;
    fn compare(&mut self, old: &str, new: &str) -> Result<Comparison>;
    /// The same on fresh processes, for a commit and its parent.
    fn confirm(&mut self, parent: &str, commit: &str) -> Result<Comparison>;
}

#[derive(Debug, Default)]
pub(crate) struct Search {
    /// For each benchmark, the least ratio of times that is followed.
    limits: Vec<f64>,
    pub(crate) culprits: Vec<String>,
    /// The parent that each was confirmed against.
    parents: Vec<String>,
    pub(crate) ranges: Vec<Range>,
}

impl Search {
    /// `whole` is what the two ends have shown.
    pub(crate) fn new(whole: &Losses, threshold: f64, tolerance: f64) -> Self {
        let limit = |loss: &Estimate| loss.value.powf(LEAST_SHARE).min(1.0 + tolerance).max(1.0 + threshold);
        Self { limits: whole.iter().map(limit).collect(), ..Self::default() }
    }

    fn may_have_lost(&self, losses: &Losses) -> bool {
        losses.iter().zip(&self.limits).any(|(loss, limit)| loss.value > *limit)
    }

    fn has_lost(&self, losses: &Losses) -> bool {
        losses.iter().zip(&self.limits).any(|(loss, limit)| loss.value > *limit && loss.low > 1.0)
    }

    /// Ranges that touch and were left for one reason are one.
    pub(crate) fn leave(&mut self, line: &[String], reason: Reason) {
        let (good, bad, commits) = (line[0].clone(), line[line.len() - 1].clone(), line.len() - 1);
        match self.ranges.last_mut().filter(|last| last.bad == good && last.reason == reason) {
            Some(last) => (last.bad, last.commits) = (bad, last.commits + commits),
            None => self.ranges.push(Range { good, bad, commits, reason }),
        }
    }

    /// A merge is the culprit only if no branch that it brings in has lost by itself.
    fn examine(&mut self, history: &mut dyn History, pair: &[String]) -> Result<()> {
        if self.culprits.contains(&pair[1]) {
            return Ok(());
        }
        let found = self.culprits.len() + self.ranges.len();
        for [fork, tip] in history.merged_branches(&pair[0], &pair[1])? {
            match history.compare(&fork, &tip)? {
                Comparison::Timed(losses) if self.has_lost(&losses) => {
                    let branch = history.line(&fork, &tip)?;
                    self.narrow(history, &branch, &losses)?;
                }
                Comparison::Stopped => self.leave(pair, Reason::Stopped),
                _ => {}
            }
        }
        if self.culprits.len() + self.ranges.len() == found {
            match history.confirm(&pair[0], &pair[1])? {
                Comparison::Timed(losses) if self.has_lost(&losses) => {
                    self.parents.push(pair[0].clone());
                    self.culprits.push(pair[1].clone());
                }
                Comparison::Stopped => self.leave(pair, Reason::Stopped),
                _ => self.leave(pair, Reason::Unclear),
            }
        }
        Ok(())
    }

    /// Finds the commits of a line whose loss lasts to its end. One that a later commit undoes is not to blame, and
    /// hides another after it.
    pub(crate) fn run(&mut self, history: &mut dyn History, line: &[String], whole: &Losses) -> Result<()> {
        self.narrow(history, line, whole)?;
        let mut checked = 0;
        while let Some((parent, culprit)) = self.parents.get(checked).cloned().zip(self.culprits.get(checked).cloned())
        {
            let later = history.line(&culprit, &line[line.len() - 1])?;
            let mut undone_at = None;
            for place in history.may_undo(&parent, &culprit, &later)?.into_iter().take(MOST_UNDOERS) {
                match history.compare(&parent, &later[place])? {
                    Comparison::SameCode => undone_at = Some(place),
                    Comparison::Timed(losses) if !self.may_have_lost(&losses) => undone_at = Some(place),
                    _ => continue,
                }
                break;
            }
            let Some(place) = undone_at else {
                checked += 1;
                continue;
            };
            self.parents.remove(checked);
            self.culprits.remove(checked);
            if let [undoer, .., end] = &later[place..]
                && let Comparison::Timed(losses) = history.compare(undoer, end)?
                && self.has_lost(&losses)
            {
                self.narrow(history, &later[place..], &losses)?;
            }
        }
        if self.culprits.is_empty() && self.ranges.is_empty() {
            self.leave(line, Reason::Unclear);
        }
        Ok(())
    }

    /// Searches a line of commits whose ends differ by `whole`.
    fn narrow(&mut self, history: &mut dyn History, line: &[String], whole: &Losses) -> Result<()> {
        let last = line.len() - 1;
        if last == 1 {
            return self.examine(history, line);
        }
        let mut middles: Vec<usize> = (1..last).collect();
        middles.sort_by_key(|middle| (2 * middle).abs_diff(last));
        let mut is_stopped = false;
        for middle in middles {
            let first = history.compare(&line[0], &line[middle])?;
            let is_timed = matches!(first, Comparison::Timed(_));
            let second = is_timed.then(|| history.compare(&line[middle], &line[last])).transpose()?;
            let halves = match (first, second) {
                (Comparison::SameCode, _) => [None, Some(whole.clone())],
                (_, Some(Comparison::SameCode)) => [Some(whole.clone()), None],
                (Comparison::Timed(first), Some(Comparison::Timed(second))) => [Some(first), Some(second)],
                (Comparison::Stopped, _) | (_, Some(Comparison::Stopped)) => {
                    is_stopped = true;
                    break;
                }
                _ => continue,
            };
            let is_any_shown = halves.iter().flatten().any(|losses| self.has_lost(losses));
            let parts = [&line[..=middle], &line[middle..]].into_iter().zip(&halves);
            let lost: Vec<_> = parts
                .filter_map(|(part, losses)| Some((part, losses.as_ref()?)))
                .filter(|(_, losses)| if is_any_shown { self.has_lost(losses) } else { self.may_have_lost(losses) })
                .collect();
            if lost.is_empty() {
                self.leave(line, Reason::Creep);
            }
            return lost.into_iter().try_for_each(|(part, losses)| self.narrow(history, part, losses));
        }
        self.leave(line, if is_stopped { Reason::Stopped } else { Reason::Unusable });
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::{RngExt, SeedableRng};
    use std::collections::HashSet;

    /// Commits 0 to 64 in a line, each timed with noise of about 1%.
    struct Simulated {
        time: fn(usize) -> f64,
        broken: Vec<usize>,
        built: HashSet<usize>,
        random: rand_pcg::Pcg64,
    }

    impl History for Simulated {
        fn line(&self, good: &str, bad: &str) -> Result<Vec<String>> {
            Ok((good.parse::<usize>()?..=bad.parse()?).map(|commit| commit.to_string()).collect())
        }

        fn merged_branches(&self, _: &str, _: &str) -> Result<Vec<[String; 2]>> {
            Ok(Vec::new())
        }

        fn may_undo(&self, _: &str, _: &str, later: &[String]) -> Result<Vec<usize>> {
            let time = |place: usize| (self.time)(later[place].parse().unwrap());
            Ok((1..later.len()).filter(|&place| time(place) < time(place - 1)).collect())
        }

        fn compare(&mut self, old: &str, new: &str) -> Result<Comparison> {
            let [old, new] = [old.parse()?, new.parse()?];
            self.built.extend([old, new]);
            let log = ((self.time)(new) / (self.time)(old)).ln();
            let logs: Vec<f64> = (0..8).map(|_| log + self.random.random_range(-0.02..0.02)).collect();
            Ok(if self.broken.contains(&new) {
                Comparison::Unusable
            } else {
                Comparison::Timed(vec![Estimate::of_workers(&logs)])
            })
        }

        fn confirm(&mut self, parent: &str, commit: &str) -> Result<Comparison> {
            self.compare(parent, commit)
        }
    }

    fn search(time: fn(usize) -> f64, broken: &[usize], seed: u64) -> (Search, usize) {
        let random = rand_pcg::Pcg64::seed_from_u64(seed);
        let mut history = Simulated { time, broken: broken.into(), built: HashSet::new(), random };
        let whole = vec![Estimate::exact(time(64) / time(0))];
        let mut search = Search::new(&whole, 0.02, 0.05);
        let line = history.line("0", "64").unwrap();
        search.run(&mut history, &line, &whole).unwrap();
        (search, history.built.len())
    }

    #[test]
    fn a_step_is_found_in_ten_builds_past_two_broken_commits() {
        for seed in 0..100 {
            let (found, builds) = search(|commit| if commit >= 41 { 1.1 } else { 1.0 }, &[32, 47], seed);
            assert!(found.culprits == ["41"] && found.ranges.is_empty() && builds <= 10, "{found:?} {builds}");
        }
    }

    #[test]
    fn two_steps_are_both_found() {
        let (found, _) =
            search(|commit| [9, 50].iter().filter(|&&step| commit >= step).fold(1.0, |time, _| time * 1.1), &[], 1);
        assert_eq!(found.culprits, ["9", "50"]);
    }

    #[test]
    fn a_loss_that_was_reverted_is_not_blamed() {
        let (found, _) = search(|commit| if (20..50).contains(&commit) || commit >= 52 { 1.2 } else { 1.0 }, &[], 1);
        assert_eq!(found.culprits, ["52"]);
    }

    #[test]
    fn a_creep_or_a_broken_culprit_leaves_a_range_and_blames_nobody() {
        for seed in 0..20 {
            let (creep, _) = search(|commit| 1.003_f64.powi(commit as i32), &[], seed);
            assert!(creep.culprits.is_empty() && creep.ranges.iter().all(|range| range.reason == Reason::Creep));
        }
        let (hidden, _) = search(|commit| if commit >= 41 { 1.1 } else { 1.0 }, &[41], 1);
        let range = Range { good: "40".into(), bad: "42".into(), commits: 2, reason: Reason::Unusable };
        assert!(hidden.culprits.is_empty() && hidden.ranges == [range], "{hidden:?}");
    }
}
