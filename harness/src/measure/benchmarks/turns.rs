//! The rounds of some benchmarks of one program, whose turns may come from the same processes.

use super::answers::Expected;
use super::catalogue::{Pair, TRIES};
use crate::measure::drivers::{Attempt, Failure, Id, Pace, Session, Trouble, Turn, Wanted};
use crate::measure::rounds::{Rotation, Rounds};
use crate::plan::project::{NEW, OLD};
use anyhow::Result;
use std::path::Path;

/// What is known of one benchmark from its earlier turns.
#[derive(Default)]
pub(super) struct History {
    pub(super) id: Id,
    /// By side, about how long an iteration takes.
    pub(super) expected_ns: [Option<f64>; 2],
    pub(super) answer: Option<Expected>,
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
}

struct Table<'t, 's> {
    batch: &'t Batch<'s>,
    /// By round, then by variant.
    sessions: &'t mut [Vec<Box<dyn Session + 's>>],
    history: &'t mut History,
    played: Played,
}

impl Table<'_, '_> {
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

    /// The turn, unless it gave a wrong answer.
    fn checked(&mut self, variant: usize, round: usize) -> Result<Attempt<Turn>> {
        let attempt = self.attempt(variant, round)?;
        let Ok(Turn { whole: Some((_, answer)), .. }) = &attempt else { return Ok(attempt) };
        let root = self.batch.root;
        let fault = |history: &History| history.answer.as_ref()?.fault(answer, root);
        if self.batch.sides[variant] == OLD {
            self.history.answer.get_or_insert_with(|| Expected::new(answer.clone())).learn(answer)?;
        } else if fault(self.history).is_some() {
            // The file may hold the time of day, which old would write otherwise by now too.
            if let Some(old) = self.batch.sides.iter().position(|&side| side == OLD) {
                self.checked(old, round).map(drop)?;
            }
            if let Some(cause) = fault(self.history) {
                return Ok(Err(Failure { trouble: Trouble::Failed, cause, words: String::new() }));
            }
        }
        Ok(attempt)
    }
}

impl Rotation for Table<'_, '_> {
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
            histories.iter().map(|own| Wanted { id: own.id.clone(), expected_ns: own.expected_ns[side] }).collect()
        });
        let open = |&side: &usize| {
            self.pair.drivers[side].as_ref().expect("both sides have it").open(wanted[side].clone(), self.pace)
        };
        let mut sessions: Vec<Vec<_>> = (0..self.rounds).map(|_| self.sides.iter().map(open).collect()).collect();
        for (place, history) in histories.iter_mut().enumerate() {
            let played = Ok(vec![Vec::new(); self.sides.len()]);
            let mut table = Table { batch: self, sessions: &mut sessions, history, played };
            Rounds::exactly(self.rounds).play(&mut table, self.rotation)?;
            let played = table.played;
            done(place, history, played)?;
        }
        Ok(())
    }
}
