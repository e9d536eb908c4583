//! From flags and definitions to cases, with all the code that they need built.

pub(crate) mod builds;
mod git;
pub(crate) mod kernel;
pub(crate) mod linking;
pub(crate) mod tools;

pub(crate) use git::Repository;

use crate::machine::{Build, Machine};
use crate::record::{DEFAULT_THRESHOLD, DEFAULT_TOLERANCE, FORMAT_VERSION, Record};
use lanebench_experiments::{Context, Isa, Variant};

/// How to run, whatever is run.
#[derive(Clone)]
pub(crate) struct Settings {
    pub(crate) context: Context,
    pub(crate) quick: bool,
    pub(crate) max_isa: Isa,
    pub(crate) threshold: f64,
    pub(crate) tolerance: f64,
    pub(crate) shard: Option<(usize, usize)>,
    /// The seconds after which a variant counts as hung, if the user chose them.
    pub(crate) timeout: Option<f64>,
    /// Whether a peer that has not been built yet may be.
    pub(crate) builds_peers: bool,
    /// The user's own Python with the engines.
    pub(crate) python: Option<std::path::PathBuf>,
}

impl Settings {
    pub(crate) fn new(context: Context, quick: bool, max_isa: Isa) -> Self {
        Self {
            context,
            quick,
            max_isa,
            threshold: DEFAULT_THRESHOLD,
            tolerance: DEFAULT_TOLERANCE,
            shard: None,
            timeout: None,
            builds_peers: false,
            python: None,
        }
    }

    /// Why a variant cannot run here, if it cannot.
    pub(crate) fn obstacle(&self, variant: &Variant) -> Option<String> {
        Some(match variant.isa {
            // Skylake and Cascade Lake have AVX-512, but not the parts that the kernels use.
            Isa::Avx512 if !Isa::Avx512.is_supported() => "this CPU lacks avx512 with VBMI2".into(),
            isa if !isa.is_supported() => format!("this CPU lacks {}", isa.name()),
            isa if !self.max_isa.includes(isa) => format!("needs {}, above --max-isa", isa.name()),
            _ if variant.is_engine() && self.python.is_some() => return None,
            _ if variant.is_engine()
                && variant.peer.is_some_and(|peer| !self.builds_peers && !kernel::is_peer_built(peer)) =>
            {
                "it is not installed yet; --build-peers installs it, or --python names a Python that has it".into()
            }
            _ if variant.peer.is_some_and(|peer| !self.builds_peers && !kernel::is_peer_built(peer)) => {
                "it is not built yet; --build-peers builds it, which takes several minutes once".into()
            }
            _ => return None,
        })
    }

    /// The flags for those that differ from their defaults, and that `run` and `diff` share.
    pub(crate) fn flags(&self) -> Vec<(&'static str, String)> {
        let flags = [
            ("--threshold", Some(self.threshold).filter(|&given| given != DEFAULT_THRESHOLD)),
            ("--tolerance", Some(self.tolerance).filter(|&given| given != DEFAULT_TOLERANCE)),
            ("--timeout", self.timeout),
        ];
        flags.into_iter().filter_map(|(flag, value)| Some((flag, value?.to_string()))).collect()
    }

    /// A record that says only how it is run, and where.
    pub(crate) fn header(&self, command: String) -> anyhow::Result<Record> {
        Ok(Record {
            format_version: FORMAT_VERSION,
            command,
            seed: self.context.seed,
            quick: self.quick,
            max_isa: self.max_isa.name().into(),
            threshold: self.threshold,
            tolerance: self.tolerance,
            shard: self.shard,
            machine: Machine::detect(),
            build: Build::current()?,
            ..Record::default()
        })
    }
}
