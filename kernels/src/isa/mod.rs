//! Instruction sets, and the named variants that need them.

#[cfg(target_arch = "x86_64")]
mod x86;
#[cfg(target_arch = "x86_64")]
pub(crate) use x86::{Avx2, Avx512};

/// What a variant needs from the CPU, least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Isa {
    /// The target's default instructions: plain Rust and the `wide` tier.
    Scalar,
    /// AVX2 with BMI1, BMI2, LZCNT and POPCNT.
    Avx2,
    /// AVX-512 F, BW, DQ, VL, VBMI, VBMI2 and VPOPCNTDQ: Ice Lake, Zen 4 and later.
    Avx512,
}

impl Isa {
    /// Every instruction set, least first.
    pub const ALL: &[Isa] = &[Isa::Scalar, Isa::Avx2, Isa::Avx512];

    /// Whether code that may use this may use all of `other`.
    pub fn includes(self, other: Self) -> bool {
        other <= self
    }

    /// The widest that this CPU has.
    pub fn best() -> Self {
        Self::ALL.iter().copied().rfind(|isa| isa.is_supported()).unwrap_or(Self::Scalar)
    }

    /// Whether this CPU has it.
    pub fn is_supported(self) -> bool {
        #[cfg(target_arch = "x86_64")]
        return self <= x86::best();
        #[cfg(not(target_arch = "x86_64"))]
        return self == Isa::Scalar;
    }

    /// The extensions that it stands for, as `target_feature` names them. Empty on a target that cannot have them.
    pub fn features(self) -> &'static [&'static str] {
        match self {
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2 => Avx2::FEATURES,
            #[cfg(target_arch = "x86_64")]
            Isa::Avx512 => Avx512::FEATURES,
            _ => &[],
        }
    }

    /// Its lower-case name.
    pub fn name(self) -> &'static str {
        match self {
            Isa::Scalar => "scalar",
            Isa::Avx2 => "avx2",
            Isa::Avx512 => "avx512",
        }
    }
}

/// The instructions that `wide` was compiled for. It cannot choose at run time.
pub const WIDE_BACKEND: &str = if cfg!(target_feature = "avx512f") {
    "avx512"
} else if cfg!(target_feature = "avx2") {
    "avx2"
} else if cfg!(target_feature = "sse4.1") {
    "sse4.1"
} else if cfg!(target_feature = "sse2") {
    "sse2"
} else if cfg!(target_feature = "neon") {
    "neon"
} else {
    "scalar"
};

/// One named implementation in a family's registry. Registries are statics, not constants, so that
/// their generic code is compiled here, once, and not in each crate that names them.
#[derive(Clone, Copy, Debug)]
pub struct Variant<K> {
    name: &'static str,
    summary: &'static str,
    isa: Isa,
    /// `None` where the target architecture has no such code.
    kernel: Option<K>,
}

impl<K: Copy> Variant<K> {
    pub(crate) const fn new(name: &'static str, summary: &'static str, isa: Isa, kernel: Option<K>) -> Self {
        Self { name, summary, isa, kernel }
    }

    /// The name used in experiment files and reports.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What it does differently, in a line.
    pub fn summary(&self) -> &'static str {
        self.summary
    }

    /// What it needs from the CPU.
    pub fn isa(&self) -> Isa {
        self.isa
    }

    /// The code, or `None` if this CPU cannot run it.
    pub fn kernel(&self) -> Option<K> {
        self.kernel.filter(|_| self.isa.is_supported())
    }
}

/// A registry line. Variants for x86 stay listed on other targets, so that a report can say why
/// they were skipped. The unit tests need no registry, and with empty ones do not compile every kernel a second time.
macro_rules! variant {
    ($name:literal, Scalar, $kernel:expr, $summary:literal) => {
        $crate::Variant::new($name, $summary, $crate::Isa::Scalar, if cfg!(test) { None } else { Some($kernel) })
    };
    ($name:literal, $isa:ident, $kernel:expr, $summary:literal) => {
        $crate::Variant::new($name, $summary, $crate::Isa::$isa, {
            #[cfg(target_arch = "x86_64")]
            {
                if cfg!(test) { None } else { Some($kernel) }
            }
            #[cfg(not(target_arch = "x86_64"))]
            {
                None
            }
        })
    };
}
pub(crate) use variant;

/// A value whose existence proves that the CPU has an instruction set.
pub(crate) trait Tier: Copy + Send + Send + Sync + 'static {
    /// Whether code that is shared among tiers should take its vector form.
    const HAS_VECTORS: bool = true;

    /// Panics on a CPU without the instructions, which [`Variant::kernel`] rules out.
    fn get() -> Self;

    /// Compiles `body` for this tier. Only what is inlined into it gets the instructions, hence
    /// the `#[inline(always)]` on closures and generic code.
    #[inline(always)]
    fn enter<R>(self, body: impl FnOnce() -> R) -> R {
        body()
    }
}

/// The `wide` crate: SSE2 or NEON in a default build.
#[derive(Clone, Copy)]
pub(crate) struct Wide;

impl Tier for Wide {
    fn get() -> Self {
        Wide
    }
}

/// Plain loops, for the baselines of steps that are otherwise written once for all tiers.
#[derive(Clone, Copy)]
pub(crate) struct Plain;

impl Tier for Plain {
    const HAS_VECTORS: bool = false;

    fn get() -> Self {
        Plain
    }
}
