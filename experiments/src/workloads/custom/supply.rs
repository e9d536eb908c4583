//! The inputs of a custom case. Each round gets new ones, so that neither a kernel nor the branch predictor can have
//! met them before.

use super::examiner::{Examiner, Subject, failed, shared_bytes};
use super::exchange::{FIRST_PLACE, MOST_CALLS, Slot};
use crate::abi::custom::Shape;
use crate::abi::shared::SharedBytes;
use crate::{Case, Checked, Context, Metrics, Result, Supply};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

/// A round has as many inputs as make this many bytes or items, so that it lasts long enough to time.
const ROUND_SIZE: usize = 1 << 19;
/// Inputs that take longer to make are not renewed; two then take turns.
const SLOWEST_RENEWAL: Duration = Duration::from_millis(150);

pub(super) struct Inputs<'e> {
    pub(super) examiner: &'e Examiner<'e>,
    /// What each exchange holds. They differ only if the generator ignores its seed.
    pub(super) subjects: [Subject; 2],
    pub(super) shape: Shape,
    /// Whether each seed gives another input.
    pub(super) is_fresh: bool,
    /// The pages that every kernel reads and writes. Its first byte says which exchange has this round's inputs.
    pub(super) stage: RefCell<SharedBytes>,
    has_decoy: bool,
    is_slow: Cell<bool>,
    seeds: RefCell<Pcg64Mcg>,
}

impl<'e> Inputs<'e> {
    pub(super) fn new(examiner: &'e Examiner<'e>, case: &Case, context: &Context) -> Result<Self> {
        let subject = examiner.whole(case);
        let mut inputs = Self {
            examiner,
            shape: examiner.shape(&subject)?.map_err(|death| failed(&death))?,
            subjects: [subject.clone(), subject],
            is_fresh: true,
            stage: RefCell::new(shared_bytes()?),
            has_decoy: false,
            is_slow: Cell::new(false),
            seeds: RefCell::new(Pcg64Mcg::seed_from_u64(context.seed ^ (context.pass as u64) << 32)),
        };
        let [first, second] = [inputs.fill(0)?, inputs.fill(1)?];
        let [ours, theirs] = &examiner.desks;
        inputs.is_fresh = ours.borrow_mut().parts(&first).input != theirs.borrow_mut().parts(&second).input;
        inputs.shape = first.shape();
        if !inputs.is_fresh {
            ours.borrow_mut().post(&[first]);
            theirs.borrow_mut().post(&[second]);
            inputs.make_decoy()?;
        }
        Ok(inputs)
    }

    /// Gives an exchange new inputs, and returns the first.
    fn fill(&self, exchange: usize) -> Result<Slot> {
        let size = (self.shape.input_len + self.shape.output_len).max(self.shape.items).max(1);
        let seeds = (0..ROUND_SIZE.div_ceil(size).min(MOST_CALLS)).map(|_| self.seeds.borrow_mut().random()).collect();
        let started = Instant::now();
        let slots = self
            .examiner
            .make(&self.subjects[exchange], seeds, exchange, FIRST_PLACE)?
            .map_err(|death| failed(&death))?;
        self.is_slow.set(started.elapsed() > SLOWEST_RENEWAL);
        self.examiner.desks[exchange].borrow_mut().post(&slots);
        Ok(slots[0])
    }

    /// Where the one input repeats, kernels warm up on a shorter one, so that it never follows itself.
    fn make_decoy(&mut self) -> Result<()> {
        let Subject { case, data_len } = self.subjects[0].clone();
        let shorter = |axis| case.with(&[(axis, (case.real(axis) * 0.9).floor())]);
        let decoy = Subject {
            case: self.examiner.length_axis(&case)?.map_or(case.clone(), shorter),
            data_len: data_len - data_len.div_ceil(10),
        };
        if let Ok(Ok(slots)) = self.examiner.make(&decoy, vec![0], 1, FIRST_PLACE) {
            self.has_decoy = slots[0].shape() != self.shape;
            self.examiner.desks[1].borrow_mut().post(&slots);
            self.subjects[1] = decoy;
            return Ok(());
        }
        self.fill(1).map(drop)
    }

    /// The exchange with this round's inputs. The other has those for a warm-up.
    pub(super) fn current(&self) -> usize {
        self.stage.borrow_mut().first(1)[0].into()
    }

    /// As in [`crate::Trial::period`].
    pub(super) fn period(&self) -> usize {
        match (self.is_fresh, self.has_decoy) {
            (true, _) => usize::MAX,
            (false, true) => self.shape.items,
            (false, false) => 0,
        }
    }

    pub(super) fn note(&self) -> Option<String> {
        (self.period() == 0)
            .then(|| "warning: lanebench_generate gives one input, whatever the seed and the axes".into())
    }
}

impl Supply for Inputs<'_> {
    fn renew(&self) -> Result<()> {
        if self.is_fresh {
            let next = 1 - self.current();
            if !self.is_slow.get() {
                self.fill(next)?;
            }
            self.stage.borrow_mut().first(1)[0] = next as u8;
        }
        Ok(())
    }

    fn repeats(&self) -> bool {
        !self.is_fresh || self.is_slow.get()
    }

    fn verify(&self, counts: bool) -> Result<Checked<Metrics>> {
        let exchange = self.current();
        let slots = self.examiner.desks[exchange].borrow_mut().posted();
        self.examiner.judge(&self.subjects[exchange].case, exchange, slots, counts)
    }
}
