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
    /// Its starter in the common part of C and C++, and in Rust. A reader of whole files or of zstd is too long for one.
    pub fn starter(self) -> Option<[&'static str; 2]> {
        Some(match self {
            Self::Scan | Self::DecompressZstd => return None,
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

/// A starter that has a form of its own with intrinsics, and that form.
const WITH_INTRINSICS: [[[&str; 2]; 2]; 4] = [
    [starter!("count-levels"), starter!("avx2/count-levels")],
    [starter!("unpack"), starter!("avx2/unpack")],
    [starter!("scatter"), starter!("avx2/scatter")],
    [starter!("custom/plain/new"), starter!("avx2/prefix-sums")],
];

/// In the longer starters one step changes: a mask, a hash, or the copy of a short literal. In C, then in Rust.
const STEPS_WITH_INTRINSICS: [[(&str, &str); 2]; 3] = [
    [
        ("(runs->pending & (((uint64_t)1 << runs->width) - 1))", "_bzhi_u64(runs->pending, runs->width)"),
        (
            "let value = (self.pending & ((1 << self.width) - 1)) as u32;",
            "// SAFETY: lanebench runs this only on a CPU that has its `isa`.\n        \
             let value = unsafe { std::arch::x86_64::_bzhi_u64(self.pending, self.width) } as u32;",
        ),
    ],
    [
        ("key * 0x9e3779b97f4a7c15u >>", "_mm_crc32_u64(0, key) << 32 >>"),
        (
            "(key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >>",
            "// SAFETY: lanebench runs this only on a CPU that has its `isa`.\n    \
             (unsafe { std::arch::x86_64::_mm_crc32_u64(0, key) } << 32 >>",
        ),
    ],
    [
        (
            "memcpy(out, block, len);",
            "/* Each element gives at least a sixth as many bytes as it takes, so the output has room too. */\n            \
             if (len <= 32 && end - block >= 192) _mm256_storeu_si256((__m256i *)out, _mm256_loadu_si256((const __m256i *)block));\n            \
             else memcpy(out, block, len);",
        ),
        (
            "out[done..done + len].copy_from_slice(&block[..len]);",
            "if len <= 32 && block.len() >= 32 && done + 32 <= out.len() {\n                    \
             use std::arch::x86_64::*;\n                    \
             // SAFETY: both have room for a vector, and lanebench runs this only on a CPU that has its `isa`.\n                    \
             unsafe { _mm256_storeu_si256(out[done..].as_mut_ptr().cast(), _mm256_loadu_si256(block.as_ptr().cast())) };\n                \
             } else {\n                    out[done..done + len].copy_from_slice(&block[..len]);\n                }",
        ),
    ],
];

/// One of a starter's files as it is with the intrinsics of AVX2, which AVX-512 has too.
pub fn with_intrinsics(text: &str, is_rust: bool) -> String {
    let language = usize::from(is_rust);
    if let Some([_, form]) = WITH_INTRINSICS.iter().find(|[plain, _]| plain[language] == text) {
        return form[language].into();
    }
    match STEPS_WITH_INTRINSICS.iter().map(|step| step[language]).find(|(plain, _)| text.contains(plain)) {
        Some((plain, vector)) if is_rust => text.replace(plain, vector),
        Some((plain, vector)) => {
            text.replace(plain, vector).replacen("#include", "#include <immintrin.h>\n#include", 1)
        }
        None => text.into(),
    }
}
