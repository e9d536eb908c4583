//! A workload for each family of Parquet kernels.

mod bit_unpack;
mod levels;
mod nullable;

mod scan;
mod scatter;
mod stages;
pub(super) mod store_sales;
mod stream;
pub(super) mod synthetic;
pub(super) mod table_scan;
pub(super) mod users_table;

pub(crate) use bit_unpack::BitUnpack;
pub(crate) use levels::{LevelCount, LevelDecode};
pub(crate) use nullable::Nullable;
pub(crate) use scatter::Scatter;
pub(crate) use stages::Stages;
pub(crate) use store_sales::StoreSales;
pub(crate) use users_table::UsersTable;
