//! A working kernel for each part of the header, in each language, for `lanebench new`.

use super::Interface;

macro_rules! starter {
    ($name:literal) => {
        [include_str!(concat!("../../starters/", $name, ".c")), include_str!(concat!("../../starters/", $name, ".rs"))]
    };
}

/// The header's types in Rust, which the Rust starters include as a module.
pub const RUST_TYPES: &str = include_str!("../../starters/lanebench.rs");

/// The experiment file of the `custom` starter, with `.EXT` for the sources' ending.
pub const CUSTOM_EXPERIMENT: &str = include_str!("../../starters/custom.toml");

/// The decoder of runs that the readers and `level-decode` include as `runs.h` or `runs.rs`.
pub const RUNS: [&str; 2] = [include_str!("../../starters/runs.h"), include_str!("../../starters/runs.rs")];

/// What the two readers include as `column.h` or `column.rs`.
pub const COLUMN: [&str; 2] = [include_str!("../../starters/column.h"), include_str!("../../starters/column.rs")];

/// The faster kernel of the `custom` starter.
pub const CUSTOM_CANDIDATE: [&str; 2] = starter!("custom-candidate");

impl Interface {
    /// Its starter in the common part of C and C++, and in Rust.
    pub fn starter(self) -> [&'static str; 2] {
        match self {
            Self::Unpack => starter!("unpack"),
            Self::CountLevels => starter!("count-levels"),
            Self::DecodeLevels => starter!("decode-levels"),
            Self::Scatter => starter!("scatter"),
            Self::Tuples => starter!("tuples"),
            Self::Arrays => starter!("arrays"),
            Self::Join => starter!("join"),
            Self::CustomWorkload => starter!("custom-workload"),
            Self::CustomKernel => starter!("custom-baseline"),
        }
    }
}
