//! A WHERE clause on a real table: from its text to a scan of pages as they are stored.

mod domain;
pub(crate) mod lazy;
pub(crate) mod predicate;
pub(crate) mod recode;
mod spans;
pub(crate) mod statistics;
mod syntax;
