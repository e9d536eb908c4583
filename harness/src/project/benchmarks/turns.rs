//! The rounds of some benchmarks of one program, whose turns may come from the same processes.

use super::answers::{Difference, Expected};
use super::catalogue::{Pair, TRIES};
use crate::measure::rounds::{Rotation, Rounds};
use crate::project::drivers::{Answer, Attempt, Failure, Id, Pace, Session, Trouble, Turn, Wanted};
use crate::project::{NEW, OLD};
use crate::record::Breach;
use crate::report::lacks::explain_breach;
use anyhow::Result;
use std::path::Path;

/// What is known of one benchmark from its earlier turns.
#[derive(Default)]
pub(super) struct History {
    pub(super) id: Id,
    /// By side, about how long an iteration takes.
    pub(super) expected_ns: [Option<f64>; 2],
    pub(super) answer: Option<Expected>,
    /// The first way in which an answer of new has differed.
    pub(super) other_answer: Option<Breach>,
    /// How old failed, if it ever did. New is then given as many tries.
    pub(super) old_failure: Option<String>,
}

/// What one benchmark's rounds gave: each variant's turns, or which side failed.
pub(super) type Played = std::result::Result<Vec<Vec<Turn>>, (usize, Failure)>;

pub(super) struct Batch<'b> {
    pub(super) pair: &'b Pair<'b>,
    pub(super) root: &'b Path,
    /// The side of each variant.
    pub(super) sides: &'b [usize],
    pub(super) pace: Pace,
    pub(super) rounds: usize,
    pub(super) rotation: usize,
    /// Whether new is timed although its standard output differs.
    pub(super) accepts_answer: bool,
}

/// One benchmark's rounds.
struct BenchmarkRounds<'t, 's> {
    batch: &'t Batch<'s>,
    /// By round, then by variant.
    sessions: &'t mut [Vec<Box<dyn Session + 's>>],
    history: &'t mut History,
    played: Played,
}

impl BenchmarkRounds<'_, '_> {
    /// One crash of old says nothing of the change, and must not cost the benchmark its verdict.
    fn attempt(&mut self, variant: usize, round: usize) -> Result<Attempt<Turn>> {
        let is_old = self.batch.sides[variant] == OLD;
        let mut attempt = self.sessions[round][variant].turn(&self.history.id)?;
        for _ in 1..TRIES {
            match &attempt {
                Err(failure) if failure.may_pass() && is_old => self.history.old_failure = Some(failure.cause.clone()),
                Err(failure) if failure.may_pass() && self.history.old_failure.is_some() => {}
                _ => break,
            }
            attempt = self.sessions[round][variant].turn(&self.history.id)?;
        }
        Ok(attempt)
    }

    fn difference(&self, answer: &Answer) -> Result<Option<Difference>> {
        self.history.answer.as_ref().map_or(Ok(None), |expected| expected.difference(answer, self.batch.root))
    }

    /// The turn, unless it gave a wrong answer.
    fn checked(&mut self, variant: usize, round: usize) -> Result<Attempt<Turn>> {
        let mut attempt = self.attempt(variant, round)?;
        let Some(answer) = attempt.as_mut().ok().and_then(|turn| turn.answer.take()) else { return Ok(attempt) };
        if self.batch.sides[variant] == OLD {
            match &mut self.history.answer {
                Some(expected) => expected.learn(&answer)?,
                none => *none = Some(Expected::new(answer)),
            }
            return Ok(attempt);
        }
        let accepts_answer = self.batch.accepts_answer;
        let is_wrong = |found: &Difference| {
            matches!(found.breach, Breach::OtherAnswer { is_decisive: true, .. }) && !accepts_answer
        };
        let is_known = self.history.other_answer.is_some();
        let is_news = |found: &Difference| !is_known || is_wrong(found);
        if self.difference(&answer)?.is_some_and(|found| is_news(&found)) {
            // The line may hold the time of day, which old would write otherwise by now too.
            if let Some(old) = self.batch.sides.iter().position(|&side| side == OLD) {
                self.checked(old, round).map(drop)?;
            }
            match self.difference(&answer)? {
                Some(found) if is_wrong(&found) => {
                    let cause = format!("{}. If that is meant, add --accept answer", explain_breach(&found.breach));
                    return Ok(Err(Failure { trouble: Trouble::Failed, cause, words: found.lines }));
                }
                Some(Difference { breach, lines }) if !is_known => {
                    crate::tell(format!("{}\n{lines}", explain_breach(&breach)).trim_end());
                    self.history.other_answer = Some(breach);
                }
                _ => {}
            }
        }
        Ok(attempt)
    }
}

impl Rotation for BenchmarkRounds<'_, '_> {
    fn count(&self) -> usize {
        self.batch.sides.len()
    }

    fn begin_round(&mut self) -> Result<bool> {
        Ok(self.played.is_ok())
    }

    fn take_turn(&mut self, variant: usize, round: usize) -> Result<()> {
        if self.played.is_ok() {
            let side = self.batch.sides[variant];
            match (self.checked(variant, round)?, &mut self.played) {
                (Ok(turn), Ok(turns)) => turns[variant].push(turn),
                (attempt, played) => attempt.err().into_iter().for_each(|failure| *played = Err((side, failure))),
            }
        }
        Ok(())
    }
}

impl<'b> Batch<'b> {
    /// Plays each benchmark's rounds in turn, and hands over its place and what they gave.
    pub(super) fn play(
        &self,
        histories: &mut [&mut History],
        done: &mut dyn FnMut(usize, &mut History, Played) -> Result<()>,
    ) -> Result<()> {
        let wanted = [OLD, NEW].map(|side| -> Vec<Wanted> {
            histories
                .iter()
                .map(|history| Wanted { id: history.id.clone(), expected_ns: history.expected_ns[side] })
                .collect()
        });
        let open = |&side: &usize| {
            self.pair.drivers[side].as_ref().expect("both sides have it").open(wanted[side].clone(), self.pace)
        };
        let mut sessions: Vec<Vec<_>> = (0..self.rounds).map(|_| self.sides.iter().map(open).collect()).collect();
        for (place, history) in histories.iter_mut().enumerate() {
            let played = Ok(vec![Vec::new(); self.sides.len()]);
            let mut rounds = BenchmarkRounds { batch: self, sessions: &mut sessions, history, played };
            Rounds::exactly(self.rounds).play(&mut rounds, self.rotation)?;
            let played = rounds.played;
            done(place, history, played)?;
        }
        Ok(())
    }
}
