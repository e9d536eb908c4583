//! A query's terms as `lanebench.h` has them.

use crate::{Checked, Refusal};
use lanebench_kernels::filter::{Constant, Term, Test};
use std::any::Any;
use std::ffi::c_void;

/// `lanebench_constant`
#[repr(C)]
struct RawConstant {
    number: i64,
    text: *const u8,
    text_len: usize,
}

/// `lanebench_term`
#[repr(C)]
pub(super) struct RawTerm {
    column: usize,
    test: u32,
    /// Constants or terms.
    items: *const c_void,
    count: usize,
}

/// The last test that a kernel gets without asking for more.
const IS_NOT_NULL: u32 = 3;
const ANY: u32 = 9;
const ALL: u32 = 10;

/// All that a query points to.
#[derive(Default)]
pub(super) struct Held {
    lists: Vec<Box<dyn Any>>,
    /// Whether a term needs `LANEBENCH_MORE_TESTS`.
    pub(super) has_more_tests: bool,
}

impl Held {
    /// Where the items lie for as long as `self` lasts, and how many they are.
    pub(super) fn keep<T: 'static>(&mut self, items: Vec<T>) -> (*const T, usize) {
        let place = (items.as_ptr(), items.len());
        self.lists.push(Box::new(items));
        place
    }

    fn constant(&mut self, constant: &Constant) -> Checked<RawConstant> {
        Ok(match constant {
            &Constant::Number(number) => {
                let too_wide = |_| Refusal::Skipped("lanebench.h has no constants of more than 64 bits".into());
                RawConstant { number: number.try_into().map_err(too_wide)?, text: std::ptr::null(), text_len: 0 }
            }
            Constant::Text(text) => {
                let (text, text_len) = self.keep(text.clone());
                RawConstant { number: 0, text, text_len }
            }
        })
    }

    fn holding<T: 'static>(&mut self, column: usize, test: u32, items: Vec<T>) -> RawTerm {
        self.has_more_tests |= test > IS_NOT_NULL;
        let (items, count) = self.keep(items);
        RawTerm { column, test, items: items.cast(), count }
    }

    fn term(&mut self, Term { column, test }: &Term) -> Checked<RawTerm> {
        let (test, constants): (u32, Vec<Constant>) = match test.clone() {
            Test::Between(low, high) => (0, vec![low, high]),
            Test::In(constants) => (1, constants),
            Test::InSet(set, true) => (1, set.constants().into()),
            Test::InSet(_, false) => return Err(Refusal::Skipped("lanebench.h has no term for a long NOT IN".into())),
            Test::IsNull => (2, Vec::new()),
            Test::IsNotNull => (IS_NOT_NULL, Vec::new()),
            Test::Ranges(ranges) => (4, ranges.into_iter().flat_map(|(low, end)| [Some(low), end]).flatten().collect()),
            Test::Like(pattern) => (5, vec![Constant::Text(pattern)]),
            Test::NotLike(pattern) => (6, vec![Constant::Text(pattern)]),
            Test::Below(other) => (7, vec![Constant::Number(other as i128)]),
            Test::AtMost(other) => (8, vec![Constant::Number(other as i128)]),
            Test::Any(branches) => {
                let branch = |terms: &Vec<Term>| self.terms(terms).map(|terms| self.holding(0, ALL, terms));
                let branches = branches.iter().map(branch).collect::<Checked<_>>()?;
                return Ok(self.holding(0, ANY, branches));
            }
        };
        let constants = constants.iter().map(|constant| self.constant(constant)).collect::<Checked<_>>()?;
        Ok(self.holding(*column, test, constants))
    }

    pub(super) fn terms(&mut self, terms: &[Term]) -> Checked<Vec<RawTerm>> {
        terms.iter().map(|term| self.term(term)).collect()
    }
}
