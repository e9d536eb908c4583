//! `hashbrown::HashTable` as a join table, through the same engine as the kernels.
//!
//! Each form is sized once, hashes a batch first with the kernels' hash, and takes memory from the same allocator.

mod block;
mod rolling;
mod staged;

use lanebench_kernels::join::{Build, engine};
use rolling::Rolling;
use staged::Peer;

/// The forms of the peer: name, summary and code.
pub static PEERS: &[(&str, &str, Build)] = &[
    ("hashbrown", "row pointers, through its public API", engine::build::<Peer<false, false>>),
    ("hashbrown-inline", "keys in the table, through its public API", engine::build::<Peer<true, false>>),
    ("hashbrown-prefetch", "row pointers, with its control bytes prefetched too", engine::build::<Peer<false, true>>),
    (
        "hashbrown-inline-prefetch",
        "keys in the table, with its control bytes prefetched too",
        engine::build::<Peer<true, true>>,
    ),
    (
        "hashbrown-rolling",
        "4-byte slots, with the hash, duplicates and rolling prefetch of compact",
        engine::build::<Rolling>,
    ),
];
