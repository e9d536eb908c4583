//! Terms that must all hold, tested in the order that costs least, and the terms that are made of others.

use super::design::{Design, Picker, Tester, array_slot_size, with_tested_value};
use super::matcher::{Matcher, to_bits};
use super::query::{Query, Term, Test};
use super::selection::Selection;
use super::source::ColumnSource;
use super::target::Target;
use crate::column::value::Value;
use crate::column::{DecodeError, Pages, Result, ValueType, WINDOW};
use crate::isa::Wide;

/// The terms are put in order again after this many windows.
const REORDER_EVERY: usize = 4;
/// Two columns are compared in every row, unless fewer than one in this many is left.
const COMPARES_ALL_FROM: usize = 8;

/// What opening a column needs.
#[derive(Clone, Copy)]
pub(super) struct Opener<'a> {
    pub(super) query: Query<'a>,
    pub(super) design: Design,
    pub(super) pages: Option<&'a dyn Pages>,
}

impl<'a> Opener<'a> {
    pub(super) fn source(&self, number: usize) -> Result<ColumnSource<'a>> {
        Ok(ColumnSource {
            chunk: self.query.chunks.get(number).ok_or(DecodeError::BadRequest)?,
            number,
            pages: self.pages,
        })
    }

    /// Refuses a term that does not fit its columns, although no row may ever reach it.
    pub(super) fn check(&self, term: &Term) -> Result<()> {
        fn check_test<V: Value<Slot: super::matcher::Comparable>>(_value: V, test: &Test) -> Result<()> {
            Matcher::<V::Slot>::new(test).map(drop)
        }
        if let Test::Any(branches) = &term.test {
            return branches.iter().flatten().try_for_each(|term| self.check(term));
        }
        let source = self.source(term.column)?;
        term.columns().into_iter().try_for_each(|column| self.source(column)?.check_encodings())?;
        let test = match term.test {
            Test::Below(other) | Test::AtMost(other)
                if self.source(other)?.chunk.value_type == source.chunk.value_type =>
            {
                &Test::IsNull
            }
            _ => &term.test,
        };
        with_tested_value!(source.chunk, |value| check_test(value, test))
    }

    fn tester(&self, term: &'a Term) -> Result<Box<dyn Tester + 'a>> {
        let operand = |column: usize| {
            let source = self.source(column)?;
            Ok(Operand {
                source,
                picker: (self.design.picker)(source, false)?,
                slots: vec![0; WINDOW],
                validity: [0; _],
            })
        };
        Ok(match &term.test {
            Test::Any(branches) => Box::new(AnyBranch {
                branches: branches.iter().map(|terms| Conjunction::new(*self, terms)).collect(),
                open: Selection::new(),
            }),
            Test::Below(other) | Test::AtMost(other) => Box::new(Comparison {
                operands: [operand(term.column)?, operand(*other)?],
                passes_equal: matches!(term.test, Test::AtMost(_)),
                all: Selection::new(),
            }),
            test => (self.design.tester)(self.source(term.column)?, test)?,
        })
    }
}

struct Member<'a> {
    term: &'a Term,
    /// It is opened when a row first reaches it.
    tester: Option<Box<dyn Tester + 'a>>,
    cost: f32,
    tested: usize,
    dropped: usize,
}

impl Member<'_> {
    /// What it costs to drop a row. Until it is tried, it is taken to drop every other one.
    fn rank(&self) -> f32 {
        self.cost * (self.tested + 2) as f32 / (self.dropped + 1) as f32
    }
}

pub(super) struct Conjunction<'a> {
    opener: Opener<'a>,
    members: Vec<Member<'a>>,
    windows: usize,
}

impl<'a> Conjunction<'a> {
    pub(super) fn new(opener: Opener<'a>, terms: &'a [Term]) -> Self {
        let member = |term: &'a Term| {
            let cost = term.columns().into_iter().filter_map(|column| Some(opener.source(column).ok()?.cost())).sum();
            Member { term, tester: None, cost, tested: 0, dropped: 0 }
        };
        Self { opener, members: terms.iter().map(member).collect(), windows: 0 }
    }
}

impl Tester for Conjunction<'_> {
    fn narrow(&mut self, first_row: usize, selection: &mut Selection) -> Result<()> {
        let tests_all = self.opener.design.tests_all;
        if !tests_all && self.members.len() > 1 && self.windows.is_multiple_of(REORDER_EVERY) {
            self.members.sort_by(|a, b| a.rank().total_cmp(&b.rank()));
        }
        self.windows += 1;
        for member in &mut self.members {
            let before = selection.count;
            if before > 0 || tests_all {
                let tester = match &mut member.tester {
                    Some(tester) => tester,
                    None => member.tester.insert(self.opener.tester(member.term)?),
                };
                tester.narrow(first_row, selection)?;
                member.tested += before;
                member.dropped += before - selection.count;
            }
        }
        Ok(())
    }
}

/// OR. Each branch tests only the rows that no earlier one has passed.
struct AnyBranch<'a> {
    branches: Vec<Conjunction<'a>>,
    open: Selection,
}

impl Tester for AnyBranch<'_> {
    fn narrow(&mut self, first_row: usize, selection: &mut Selection) -> Result<()> {
        let mut passed = [0; WINDOW / 64];
        for branch in &mut self.branches {
            self.open.select_all(selection.bits.rows());
            self.open.narrow(|word| selection.bits.words()[word] & !passed[word]);
            branch.narrow(first_row, &mut self.open)?;
            passed.iter_mut().zip(self.open.bits.words()).for_each(|(passed, bits)| *passed |= bits);
        }
        selection.narrow(|word| passed[word]);
        Ok(())
    }
}

/// One side of a comparison, read as a selected column is.
struct Operand<'a> {
    source: ColumnSource<'a>,
    picker: Box<dyn Picker + 'a>,
    slots: Vec<i128>,
    validity: [u64; WINDOW / 64 + 1],
}

impl Operand<'_> {
    fn read(&mut self, first_row: usize, selection: &mut Selection) -> Result<()> {
        self.validity.fill(0);
        let values =
            &mut bytemuck::cast_slice_mut(&mut self.slots)[..selection.count * array_slot_size(self.source.chunk)];
        self.picker.pick(first_row, selection, Target::Array { values, validity: &mut self.validity, first: 0 })
    }

    fn values<V: bytemuck::Pod>(&self, count: usize) -> impl Iterator<Item = V> {
        bytemuck::cast_slice(&self.slots)[..count].iter().copied()
    }

    fn strings(&self, count: usize) -> impl Iterator<Item = Option<&[u8]>> {
        self.slots[..count].iter().map(|view| self.source.string(bytemuck::bytes_of(view)))
    }
}

struct Comparison<'a> {
    operands: [Operand<'a>; 2],
    passes_equal: bool,
    all: Selection,
}

#[inline(always)]
fn compare<V: Ord>(pairs: impl Iterator<Item = (V, V)>, verdicts: &mut [u8]) {
    verdicts.iter_mut().zip(pairs).for_each(|(verdict, (a, b))| *verdict = (a < b).into());
}

/// [`compare`] for dates and other 32-bit numbers. In steps of 16, the compiler packs the results into one vector of bytes.
fn compare_words(a: &[i128], b: &[i128], verdicts: &mut [u8]) {
    let [a, b]: [&[[i32; 16]]; 2] = [a, b].map(bytemuck::cast_slice);
    for (verdicts, (a, b)) in verdicts.as_chunks_mut::<16>().0.iter_mut().zip(a.iter().zip(b)) {
        *verdicts = std::array::from_fn(|row| u8::from(a[row] < b[row]).wrapping_neg());
    }
}

impl Tester for Comparison<'_> {
    fn narrow(&mut self, first_row: usize, selection: &mut Selection) -> Result<()> {
        let is_sparse = selection.is_rarer_than(COMPARES_ALL_FROM);
        self.all.select_all(selection.bits.rows());
        let read = if is_sparse { &mut *selection } else { &mut self.all };
        self.operands.iter_mut().try_for_each(|operand| operand.read(first_row, read))?;
        let ([a, b], count) = (&self.operands, read.count);
        // `a <= b` unless `b < a`.
        let (a, b, flipped) = if self.passes_equal { (b, a, u64::MAX) } else { (a, b, 0) };
        let verdicts = &mut [0; WINDOW];
        match a.source.chunk.value_type {
            ValueType::Bits32 => compare_words(&a.slots, &b.slots, &mut verdicts[..count.next_multiple_of(16)]),
            ValueType::Bits64 => compare::<i64>(a.values(count).zip(b.values(count)), verdicts),
            ValueType::String => compare(a.strings(count).zip(b.strings(count)), verdicts),
            _ => compare::<i128>(a.values(count).zip(b.values(count)), verdicts),
        }
        let passing: [u64; WINDOW / 64] = std::array::from_fn(|word| {
            (to_bits(&verdicts.as_chunks().0[word]) ^ flipped) & a.validity[word] & b.validity[word]
        });
        if is_sparse {
            selection.retain(Wide, |place, _| passing[place / 64] >> (place % 64) & 1 == 1);
        } else {
            selection.narrow(|word| passing[word]);
        }
        Ok(())
    }
}
