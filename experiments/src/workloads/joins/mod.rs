//! Workloads for the join tables, with their inputs, model and peers.

mod aggregation;
mod hashbrown;
mod key_columns;
mod metrics;
mod model;
mod pages;
mod schema;
mod synthetic;
mod table;
mod tpcds;
mod tpch;
mod trial;
mod users_keys;

pub(crate) use aggregation::Aggregation;
pub use hashbrown::PEERS;
pub(crate) use synthetic::Synthetic;
pub(crate) use tpcds::TPCDS;
pub(crate) use tpch::TPCH;
pub(crate) use users_keys::UsersKeys;
