//! A variant: a name together with the code that it stands for, built in or loaded.

use crate::{Case, Isa, Peer};
use serde::{Deserialize, Serialize};
use std::any::Any;
use std::rc::Rc;

/// Why a variant is in a case.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// What the others are measured against.
    Baseline,
    /// The baseline again, to show the noise.
    Control,
    /// A kernel under study.
    #[default]
    Candidate,
    /// Someone else's code.
    Peer,
    /// Less than the whole work, to show a limit.
    Bound,
}

impl Role {
    /// As records and summaries spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Baseline => "baseline",
            Self::Control => "control",
            Self::Candidate => "candidate",
            Self::Peer => "peer",
            Self::Bound => "bound",
        }
    }
}

/// Code of a type that its workload knows.
pub type Code = Rc<dyn Any>;

/// One way to do a workload's work.
#[derive(Clone, Debug)]
pub struct Variant {
    /// Its name.
    pub name: String,
    /// What it does, in a line.
    pub summary: String,
    /// What it needs from the CPU.
    pub isa: Isa,
    /// Its role, unless it is chosen as the baseline.
    pub role: Role,
    /// Whether it comes from a library: a user's kernel, or a peer that is built on demand.
    pub is_loaded: bool,
    /// How to build it, if it is such a peer.
    pub peer: Option<&'static Peer>,
    /// `None` if this CPU cannot run it, and for a user's kernel until a worker loads it.
    pub code: Option<Code>,
    /// The values of its kernel's parameters, if it is one combination of those.
    pub params: Case,
    /// Whether it does only the loads and stores that no variant can avoid.
    pub is_floor: bool,
}

impl Variant {
    pub(crate) fn without_code(name: &str, role: Role, summary: &str) -> Self {
        Self {
            name: name.into(),
            summary: summary.into(),
            isa: Isa::Scalar,
            role,
            is_loaded: false,
            peer: None,
            code: None,
            params: Case::default(),
            is_floor: false,
        }
    }

    /// A built-in variant that every CPU can run.
    pub fn portable(name: &str, role: Role, summary: &str, code: impl Any) -> Self {
        Self { code: Some(Rc::new(code)), ..Self::without_code(name, role, summary) }
    }

    /// Whether it is a peer that runs in Python.
    pub fn is_engine(&self) -> bool {
        self.peer.is_some() && !self.is_loaded
    }

    /// A family's floor.
    pub(crate) fn floor(name: &str, summary: &str, code: impl Any) -> Self {
        Self { is_floor: true, ..Self::portable(name, Role::Bound, summary, code) }
    }

    /// The candidates of a family of kernels.
    pub(crate) fn from_registry<K: Copy + Any>(registry: &[lanebench_kernels::Variant<K>]) -> Vec<Self> {
        let candidate = |listed: &lanebench_kernels::Variant<K>| Self {
            isa: listed.isa(),
            code: listed.kernel().map(|kernel| Rc::new(kernel) as Code),
            ..Self::without_code(listed.name(), Role::Candidate, listed.summary())
        };
        registry.iter().map(candidate).collect()
    }

    /// Its code, if that has the type `K`.
    pub(crate) fn code_as<K: Copy + Any>(&self) -> Option<K> {
        self.code.as_ref()?.downcast_ref().copied()
    }

    /// Its code, once the other types that its workload has are ruled out.
    pub(crate) fn kernel<K: Copy + Any>(&self) -> K {
        self.code_as().expect("a workload is given only its own variants, and only those that can run")
    }
}
