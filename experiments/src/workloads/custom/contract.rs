//! The contract of a custom workload: every value that its axes declare, at every length, and with the first bytes of
//! the user's file.

use super::examiner::{Examiner, Subject, failed};
use super::exchange::FIRST_PLACE;
use super::kernel::run_guarded;
use crate::abi::case::CaseInC;
use crate::contract::{Contract, Example, Test, lengths};
use crate::{Case, Result};
use indexmap::IndexSet;
use lanebench_oracle::guard::Border;
use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

/// Every value of every axis is tried. So are this many more of the sweep's combinations of them.
const MOST_COMBINATIONS: usize = 24;
/// The first forms are tried at every short length, the next at fewer, and any others at these.
const DENSE_FORMS: [usize; 2] = [2, 32];
const SPARSE_LENGTHS: [usize; 12] = [0, 1, 2, 7, 8, 17, 31, 64, 65, 257, 4097, 70_001];
/// The bytes of one example, and of all together.
const MOST_BYTES: usize = 64 << 20;
const MOST_TOTAL_BYTES: usize = 1 << 30;
/// A workload that takes longer over an example that is not short is asked for none as long.
const SLOWEST: Duration = Duration::from_millis(150);
const SHORT: usize = 1000;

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
    /// The short sizes at which it hung.
    hung_at: RefCell<Vec<usize>>,
    /// Those that the experiment declares.
    own_lengths: Vec<usize>,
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
        let mut distinct: IndexSet<Case> = declared.map(changed).map(alike).collect();
        let most = distinct.len() + MOST_COMBINATIONS;
        distinct.extend(cases.iter().cloned().map(alike));
        distinct.truncate(most);
        let own_lengths = length.iter().flat_map(|axis| &examiner.workload.values.0[*axis]);
        let own_lengths = own_lengths.filter_map(|value| Some(value.number()? as usize)).collect();
        let mut knobs: Vec<Knob> = length.map(Knob::Axis).into_iter().collect();
        knobs.extend((!examiner.data.is_empty()).then_some(Knob::Prefix));
        knobs.extend(knobs.is_empty().then_some(Knob::Nothing));
        let forms = distinct.iter().flat_map(|case| knobs.iter().map(|&knob| (case.clone(), knob))).collect();
        Ok(Self {
            examiner,
            forms,
            seed,
            next_place: Cell::new(FIRST_PLACE),
            too_slow: Cell::new(usize::MAX),
            hung_at: RefCell::default(),
            own_lengths,
        })
    }
}

impl Contract for OwnContract<'_> {
    fn examples(&self) -> Vec<Example> {
        let forms = self.forms.len();
        let mut examples = Vec::new();
        for (form, (_, knob)) in self.forms.iter().enumerate() {
            let mut sizes = match knob {
                Knob::Nothing => vec![0],
                // The longest has more than 65,536 blocks of 64.
                _ if form == 0 => lengths(130, usize::MAX),
                _ if form < DENSE_FORMS[0] => lengths(130, 1 << 21),
                _ if form < DENSE_FORMS[1] => lengths(66, 1 << 21),
                _ => SPARSE_LENGTHS.into(),
            };
            let is_new = |size: &&usize| form == 0 && matches!(knob, Knob::Axis(_)) && !sizes.contains(size);
            sizes.extend(self.own_lengths.iter().filter(is_new).collect::<Vec<_>>());
            // Each is tried against both guards, with another seed.
            examples.extend(sizes.iter().flat_map(|&size| [form, forms + form].map(|number| Example { number, size })));
        }
        examples.retain(|example| example.size < 10_000 || example.number < forms);
        // The limits on time and memory then cut off the longest, and never a value of an axis.
        examples.sort_by_key(|example| example.size);
        examples
    }

    fn is_cut_short(&self) -> bool {
        self.examples().last().is_some_and(|longest| longest.size >= self.too_slow.get())
    }

    fn prepare(&self, Example { number, size }: Example) -> Result<Option<Test<'_>>> {
        let (case, knob) = &self.forms[number % self.forms.len()];
        let examiner = &self.examiner;
        let subject = match *knob {
            _ if size >= self.too_slow.get() || self.hung_at.borrow().contains(&size) => return Ok(None),
            Knob::Prefix if size > examiner.data.len() => return Ok(None),
            Knob::Prefix => Subject { case: case.clone(), data_len: size },
            Knob::Axis(axis) => examiner.whole(&case.with(&[(axis, size as f64)])),
            Knob::Nothing => examiner.whole(case),
        };
        let started = Instant::now();
        let seed = self.seed.wrapping_add((size * 64 + number) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let made = match examiner.shape(&subject)? {
            Ok(shape) if shape.input_len + shape.output_len > MOST_BYTES => return Ok(None),
            Ok(shape) if self.next_place.get() + shape.input_len > MOST_TOTAL_BYTES => return Ok(None),
            Ok(_) => examiner.make(&subject, vec![seed], 0, self.next_place.get()).ok().and_then(|made| made.ok()),
            Err(_) => None,
        };
        match size {
            _ if started.elapsed() < SLOWEST => {}
            // The other forms still get this length.
            SHORT.. => self.too_slow.set(size + usize::from(made.is_some())),
            _ => self.hung_at.borrow_mut().extend(made.is_none().then_some(size)),
        }
        // The workload need not take a length that nobody sweeps.
        let Some(&[slot]) = made.as_deref() else { return Ok(None) };
        self.next_place.set(slot.end());
        let exchange = &examiner.desks[0];
        let data = &examiner.data[..subject.data_len];
        let border = if number < self.forms.len() { Border::End } else { Border::Start };
        let case = subject.case.clone();
        let mut test = Test::new(subject.case.clone(), move |code| {
            let kernel = *code.downcast_ref().expect("that is its interface");
            let in_place = examiner.workload.declared.in_place;
            run_guarded(kernel, &CaseInC::new(&case, seed, data), exchange.borrow_mut().parts(&slot), in_place, border)
        });
        test.data = data;
        test.remark = match knob {
            Knob::Prefix => format!("the first {size} bytes of the file"),
            _ => format!("seed {seed}"),
        };
        if examiner.data.is_empty() {
            test.save("input", exchange.borrow_mut().parts(&slot).input);
        }
        test.verify = Box::new(move || Ok(examiner.judge(&subject.case, 0, vec![slot], false)?.map(drop)));
        Ok(Some(test))
    }
}
