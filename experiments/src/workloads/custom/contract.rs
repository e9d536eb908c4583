//! The contract of a custom workload: every value that its axes declare, at every length, and with the first bytes of
//! the user's file.

use super::desk::FIRST_PLACE;
use super::examiner::{Examiner, Subject, failed};
use super::kernel::run_guarded;
use crate::abi::case::CaseInC;
use crate::contract::{Contract, Example, Test, lengths};
use crate::{Case, Result};
use indexmap::IndexSet;
use lanebench_oracle::guard::Border;
use std::cell::Cell;
use std::time::{Duration, Instant};

/// Past these, a check would take longer than the run.
const MOST_FORMS: usize = 24;
const MOST_BYTES: usize = 16 << 20;
const SLOWEST: Duration = Duration::from_millis(100);
const MOST_DEATHS: usize = 40;

/// What an example's size sets.
#[derive(Clone, Copy, PartialEq)]
enum Knob {
    Axis(&'static str),
    Prefix,
    Nothing,
}

pub(super) struct OwnContract<'w> {
    examiner: Examiner<'w>,
    /// Cases that differ in more than their length, each with every way to resize it.
    forms: Vec<(Case, Knob)>,
    seed: u64,
    next_place: Cell<usize>,
    /// The least size at which the workload itself was slow.
    too_slow: Cell<usize>,
    deaths: Cell<usize>,
}

impl<'w> OwnContract<'w> {
    pub(super) fn new(mut examiner: Examiner<'w>, cases: &[Case], seed: u64) -> Result<Self> {
        let first = &cases[0];
        examiner.shape(&examiner.whole(first))?.map_err(|death| failed(&death))?;
        // An example that the workload cannot make in this time is passed over.
        examiner.patience = Duration::from_secs(2);
        let length = examiner.length_axis(first)?;
        let changed = |(axis, value): (&String, _)| {
            let mut case = first.clone();
            case.0[axis] = value;
            case
        };
        let declared = examiner
            .workload
            .values
            .0
            .iter()
            .flat_map(|(axis, values)| values.iter().map(move |value| (axis, value.clone())));
        let alike = |case: Case| length.map_or(case.clone(), |axis| case.with(&[(axis, first.real(axis))]));
        let distinct: IndexSet<Case> = declared.map(changed).chain(cases.iter().cloned()).map(alike).collect();
        let mut knobs: Vec<Knob> = length.map(Knob::Axis).into_iter().collect();
        knobs.extend((!examiner.data.is_empty()).then_some(Knob::Prefix));
        knobs.extend(knobs.is_empty().then_some(Knob::Nothing));
        let forms =
            distinct.iter().take(MOST_FORMS).flat_map(|case| knobs.iter().map(|&knob| (case.clone(), knob))).collect();
        Ok(Self {
            examiner,
            forms,
            seed,
            next_place: Cell::new(FIRST_PLACE),
            too_slow: Cell::new(usize::MAX),
            deaths: Cell::new(0),
        })
    }
}

impl Contract for OwnContract<'_> {
    fn examples(&self) -> Vec<Example> {
        let forms = self.forms.len();
        let mut examples = Vec::new();
        for (form, (_, knob)) in self.forms.iter().enumerate() {
            let sizes = match knob {
                Knob::Nothing => vec![0],
                _ if form < 2 => lengths(130, 1 << 21),
                _ => lengths(66, 8200),
            };
            // Each is tried against both guards, with another seed.
            examples.extend(sizes.iter().flat_map(|&size| [form, forms + form].map(|number| Example { number, size })));
        }
        examples.retain(|example| example.size < 10_000 || example.number < forms);
        examples
    }

    fn prepare(&self, Example { number, size }: Example) -> Result<Option<Test<'_>>> {
        let (case, knob) = &self.forms[number % self.forms.len()];
        let examiner = &self.examiner;
        let subject = match *knob {
            _ if size >= self.too_slow.get() || self.deaths.get() > MOST_DEATHS => return Ok(None),
            Knob::Prefix if size > examiner.data.len() => return Ok(None),
            Knob::Prefix => Subject { case: case.clone(), data_len: size },
            Knob::Axis(axis) => examiner.whole(&case.with(&[(axis, size as f64)])),
            Knob::Nothing => examiner.whole(case),
        };
        let started = Instant::now();
        let seed = self.seed.wrapping_add((size * 64 + number) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let made = match examiner.shape(&subject)? {
            Ok(shape) if shape.input_len + shape.output_len > MOST_BYTES => return Ok(None),
            Ok(shape) if self.next_place.get() + shape.input_len > 16 * MOST_BYTES => return Ok(None),
            Ok(_) => examiner.make(&subject, vec![seed], 0, self.next_place.get()).ok().and_then(|made| made.ok()),
            Err(_) => None,
        };
        // The workload need not take a length that nobody sweeps.
        let Some(&[slot]) = made.as_deref() else {
            self.deaths.set(self.deaths.get() + if started.elapsed() > SLOWEST { MOST_DEATHS / 3 } else { 1 });
            return Ok(None);
        };
        self.next_place.set(slot.end());
        if started.elapsed() > SLOWEST && size > 1000 {
            self.too_slow.set(size);
        }
        let desk = &examiner.desks[0];
        let data = &examiner.data[..subject.data_len];
        let border = if number < self.forms.len() { Border::End } else { Border::Start };
        let case = subject.case.clone();
        let mut test = Test::new(subject.case.clone(), move |code| {
            let kernel = *code.downcast_ref().expect("that is its interface");
            let in_place = examiner.workload.declared.in_place;
            run_guarded(kernel, &CaseInC::new(&case, seed, data), desk.borrow_mut().parts(&slot), in_place, border)
        });
        test.data = data;
        test.remark = match knob {
            Knob::Prefix => format!("the first {size} bytes of the file"),
            _ => format!("seed {seed}"),
        };
        if examiner.data.is_empty() {
            test.save("input", desk.borrow_mut().parts(&slot).input);
        }
        test.verify = Box::new(move || Ok(examiner.judge(&subject.case, 0, vec![slot], false)?.map(drop)));
        Ok(Some(test))
    }
}
