//! A WHERE clause: from its text to a scan's terms, and to the rows that a file's statistics leave open.

mod bind;
mod bloom;
mod domain;
mod form;
mod literal;
mod spans;
mod statistics;
pub mod syntax;
mod tokens;
mod writers;

pub use bind::{Filter, bind};
pub use form::{Form, Input};
pub use statistics::{Statistics, candidates};
