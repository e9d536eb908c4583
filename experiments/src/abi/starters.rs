//! A working kernel for each part of the header, in each language, for `lanebench new`.

use super::Interface;

macro_rules! starter {
    ($($name:literal),+) => {
        [include_str!(concat!("../../starters/", $($name,)+ ".c")), include_str!(concat!("../../starters/", $($name,)+ ".rs"))]
    };
}

/// The header's types in Rust, which the Rust starters include as a module.
pub const RUST_TYPES: &str = include_str!("../../starters/lanebench.rs");

/// The decoder of runs that the readers and `level-decode` include as `runs.h` or `runs.rs`.
pub const RUNS: [&str; 2] = [include_str!("../../starters/runs.h"), include_str!("../../starters/runs.rs")];

/// What the two readers include as `column.h` or `column.rs`.
pub const COLUMN: [&str; 2] = [include_str!("../../starters/column.h"), include_str!("../../starters/column.rs")];

/// The starter for one shape of `custom` kernel. Each source is in C and in Rust.
pub struct Shape {
    /// As `--shape` takes it.
    pub name: &'static str,
    /// With `.EXT` for the sources' ending.
    pub experiment: &'static str,
    /// The generator, and the reference or the verifier.
    pub workload: [&'static str; 2],
    /// The baseline and the candidate.
    pub kernels: [[&'static str; 2]; 2],
}

macro_rules! shapes {
    ($($name:literal),+) => {
        &[$(Shape {
            name: $name,
            experiment: include_str!(concat!("../../starters/custom/", $name, "/experiment.toml")),
            workload: starter!("custom/", $name, "/workload"),
            kernels: [starter!("custom/", $name, "/old"), starter!("custom/", $name, "/new")],
        }),+]
    };
}

/// The first is the default.
pub const SHAPES: &[Shape] = shapes!["plain", "state", "verify", "in-place", "file"];

impl Interface {
    /// Its starter in the common part of C and C++, and in Rust. A reader of whole files is too long for one.
    pub fn starter(self) -> Option<[&'static str; 2]> {
        Some(match self {
            Self::Scan => return None,
            Self::Unpack => starter!("unpack"),
            Self::CountLevels => starter!("count-levels"),
            Self::DecodeLevels => starter!("decode-levels"),
            Self::Scatter => starter!("scatter"),
            Self::Decompress => starter!("decompress"),
            Self::Tuples => starter!("tuples"),
            Self::Arrays => starter!("arrays"),
            Self::Join => starter!("join"),
            Self::CustomWorkload => SHAPES[0].workload,
            Self::CustomKernel => SHAPES[0].kernels[0],
        })
    }
}
