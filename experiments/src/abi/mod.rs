//! Users' kernels: the Rust side of `include/lanebench.h`.
//!
//! A kernel is arbitrary code, so [`Library::load`] is unsafe, and is called only in a [`process::Process`] of that
//! library's own. What it returns is then called through safe methods, which check what the header promises.

pub(crate) mod case;
pub(crate) mod custom;
pub(crate) mod join;
mod library;
pub mod process;
pub(crate) mod reader;
pub(crate) mod scan;
pub(crate) mod shared;
pub mod starters;
pub(crate) mod steps;
mod terms;
pub(crate) mod tripwire;

pub use library::{Library, Loaded};

use crate::{Code, InputError, Result};
use std::ffi::c_void;
use std::ptr::NonNull;
use std::rc::Rc;

/// The text of `lanebench.h`.
pub const HEADER: &str = include_str!("../../include/lanebench.h");

/// Its `LANEBENCH_VERSION`.
const VERSION: u32 = 2;

/// A part of the header.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[allow(missing_docs, reason = "as in the header")]
pub enum Interface {
    Unpack,
    CountLevels,
    DecodeLevels,
    Scatter,
    Decompress,
    DecompressZstd,
    Tuples,
    Arrays,
    Scan,
    Join,
    CustomWorkload,
    CustomKernel,
}

/// The names that the header declares for a library to export.
pub fn symbol_names() -> impl Iterator<Item = &'static str> {
    let declarations = HEADER.lines().filter(|line| !line.starts_with([' ', '/', '#']) && !line.starts_with("static"));
    let function = |line: &'static str| {
        line.split_once('(')?.0.rsplit([' ', '*']).next().filter(|name| name.starts_with("lanebench_"))
    };
    declarations.filter_map(function).chain(["lanebench_version"])
}

/// Gives the address of a library's symbol.
type Lookup<'a> = &'a dyn Fn(&str) -> Option<NonNull<c_void>>;

/// Invariant: the promises of [`Interface::bind`].
struct Symbols<'a>(Lookup<'a>);

impl Symbols<'_> {
    /// `F` must be the type of function pointer that the header gives `name`.
    fn optional<F: Copy>(&self, name: &str) -> Option<F> {
        const { assert!(size_of::<F>() == size_of::<usize>()) };
        // SAFETY: the symbol is the header's function, by the invariant, and each caller names its type.
        (self.0)(name).map(|address| unsafe { std::mem::transmute_copy(&address) })
    }

    fn required<F: Copy>(&self, name: &str) -> Result<F> {
        self.optional(name).ok_or_else(|| {
            InputError(format!(
                "the symbol {name} is missing; C++ must include lanebench.h or say extern \"C\", and Rust needs \
                 #[unsafe(no_mangle)]"
            ))
        })
    }
}

impl Interface {
    /// A library's functions for this interface, as a variant's code.
    ///
    /// # Safety
    /// The library must stay loaded, and each of its `lanebench_` symbols must be what the header
    /// declares. If one does not do what the header says, anything may happen to this process.
    unsafe fn bind(self, lookup: Lookup<'_>) -> Result<Code> {
        // SAFETY: the header declares it as a 32-bit number.
        let version = lookup("lanebench_version").map_or(VERSION, |address| unsafe { address.cast().read() });
        if version > VERSION {
            return Err(InputError(format!(
                "it was built with version {version} of lanebench.h, and this lanebench knows up to version {VERSION}; upgrade lanebench"
            )));
        }
        let symbols = &Symbols(lookup);
        Ok(match self {
            Self::Unpack => Rc::new(steps::Unpack(symbols.required("lanebench_unpack")?)),
            Self::CountLevels => Rc::new(steps::CountLevels(symbols.required("lanebench_count_levels")?)),
            Self::DecodeLevels => Rc::new(steps::DecodeLevels(symbols.required("lanebench_decode_levels")?)),
            Self::Scatter => Rc::new(steps::Scatter(symbols.required("lanebench_scatter")?)),
            Self::Decompress => Rc::new(steps::Decompress(symbols.required("lanebench_decompress")?)),
            Self::DecompressZstd => Rc::new(steps::DecompressZstd(symbols.required("lanebench_decompress_zstd")?)),
            Self::Tuples => Rc::new(reader::TupleReader::bind(symbols, "lanebench_read_tuples")?),
            Self::Arrays if lookup("lanebench_scan").is_some() => Rc::new(scan::Scanner::bind(symbols)?),
            Self::Arrays => Rc::new(reader::ArrayReader::bind(symbols, "lanebench_read_array")?),
            Self::Scan => Rc::new(scan::Scanner::bind(symbols)?),
            Self::Join => Rc::new(join::Join::bind(symbols)?),
            Self::CustomWorkload => Rc::new(custom::Oracle::bind(symbols)?),
            Self::CustomKernel => Rc::new(custom::CustomKernel::bind(symbols)?),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_header_has_this_version_and_its_functions_are_found() {
        assert!(HEADER.contains(&format!("#define LANEBENCH_VERSION {VERSION}\n")));
        let names: Vec<&str> = symbol_names().collect();
        assert!(
            ["lanebench_unpack", "lanebench_reader_open", "lanebench_generate"].iter().all(|name| names.contains(name))
        );
        assert_eq!(names.len(), 28, "{names:?}");
    }
}
