//! A folder for each family: its input, its oracle and its peers.

mod arena;
pub(crate) mod arrays;
mod columns;
pub(crate) mod context;
pub(crate) mod custom;
mod decompress;
pub(crate) mod filters;
mod floor;
pub(crate) mod joins;
pub(crate) mod peers;
mod tpcds;
mod tpch;
pub(crate) mod trial;
pub(crate) mod variant;
pub(crate) mod workload;
mod written;

use crate::{Definition, InputError, Result, Workload, find_named};
use decompress::{Codec, Decompression, ZstdStage};

/// Every workload. A new one is a line here.
pub fn workloads() -> Vec<Box<dyn Workload>> {
    vec![
        Box::new(columns::Nullable),
        Box::new(columns::UsersTable),
        Box::new(columns::StoreSales),
        Box::new(arrays::Dense),
        Box::new(arrays::DenseTable::<false>),
        Box::new(arrays::DenseTable::<true>),
        Box::new(arrays::Overlap),
        Box::new(filters::Filtered),
        Box::new(filters::FilteredStoreSales),
        Box::new(filters::FilteredUsersTable),
        Box::new(filters::TpchScan),
        Box::new(Decompression { codec: Codec::Snappy, reads_input: false }),
        Box::new(Decompression { codec: Codec::Snappy, reads_input: true }),
        Box::new(Decompression { codec: Codec::Zstd, reads_input: false }),
        Box::new(Decompression { codec: Codec::Zstd, reads_input: true }),
        Box::new(ZstdStage::Literals),
        Box::new(ZstdStage::Sequences),
        Box::new(ZstdStage::Execution),
        Box::new(columns::LevelCount),
        Box::new(columns::LevelDecode),
        Box::new(columns::BitUnpack),
        Box::new(columns::Scatter),
        Box::new(columns::Stages),
        Box::new(joins::Synthetic::<false>),
        Box::new(joins::Synthetic::<true>),
        Box::new(joins::TPCDS),
        Box::new(joins::TPCH),
        Box::new(joins::UsersKeys),
        Box::new(joins::Aggregation),
        Box::new(custom::UsersOwn::default()),
    ]
}

/// The workload that a definition names.
pub fn workload_of(definition: &Definition) -> Result<Box<dyn Workload>> {
    if definition.workload.is_empty() {
        return Err(InputError("the key `workload` is missing; `lanebench list` shows the workloads".into()));
    }
    let workload = find_named("workload", &definition.workload, workloads(), |workload| workload.name())?;
    match (workload.name() == custom::NAME, &definition.custom) {
        (true, Some(custom)) if !custom.code.sources.is_empty() => {
            Ok(Box::new(custom::UsersOwn::new(custom, &definition.axes)?))
        }
        (true, _) => {
            Err(InputError("a custom workload needs [custom] with `sources`; `lanebench new custom` writes one".into()))
        }
        (false, Some(_)) => Err(InputError("[custom] needs workload = \"custom\"".into())),
        (false, None) => Ok(workload),
    }
}
