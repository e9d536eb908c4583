//! Two readings of the ticket's "capping literal runs". Both shorten the cache fill, so that more
//! repeated runs reach the batched path.

use super::per_value::PerValue;
use super::state::{Column, FillLimit, Strategy};
use crate::column::value::Value;
use crate::column::{Result, Rows};
use std::marker::PhantomData;

pub(super) type AtRunEnd = Capped<PerValue, true>;
pub(super) type Window<S> = Capped<S, false>;

pub(super) struct Capped<S, const AT_RUN_END: bool>(PhantomData<S>);

impl<S: Strategy, const AT_RUN_END: bool> Strategy for Capped<S, AT_RUN_END> {
    const PER_VALUE: bool = S::PER_VALUE;
    const FILL_LIMIT: FillLimit = if AT_RUN_END { FillLimit::RunEnd } else { FillLimit::Cap };

    fn materialize<V: Value>(column: &mut Column<'_, V>, levels: &[u8], rows: Rows<'_, V::Stored>) -> Result<()> {
        S::materialize(column, levels, rows)
    }
}
