//! Instruction sets, and the named variants that need them.

#[cfg(target_arch = "x86_64")]
mod x86;
#[cfg(target_arch = "x86_64")]
pub(crate) use x86::{Avx2, Avx512};

use std::cmp::Ordering;

/// A set of capabilities: what a variant needs from the CPU, or what it is allowed to use.
///
/// One is less than another if the other includes it. Two from different architectures are not comparable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Isa {
    /// The target's default instructions: plain Rust and the `wide` tier.
    Scalar,
    /// AVX2 with BMI1, BMI2, LZCNT and POPCNT.
    Avx2,
    /// AVX-512 F, BW, DQ, VL, VBMI, VBMI2 and VPOPCNTDQ: Ice Lake, Zen 4 and later.
    Avx512,
    /// Every capability. As a limit it allows all that the CPU has, and no variant needs it.
    Any,
}

impl PartialOrd for Isa {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        match (self.includes(*other), other.includes(*self)) {
            (true, true) => Some(Ordering::Equal),
            (true, false) => Some(Ordering::Greater),
            (false, true) => Some(Ordering::Less),
            (false, false) => None,
        }
    }
}

impl Isa {
    /// Every instruction set that a variant can need. Each comes after those that it includes.
    pub const ALL: &[Isa] = &[Isa::Scalar, Isa::Avx2, Isa::Avx512];

    /// A bit for each capability.
    fn capabilities(self) -> u8 {
        const AVX2: u8 = 1;
        const AVX512: u8 = 2;
        match self {
            Isa::Scalar => 0,
            Isa::Avx2 => AVX2,
            Isa::Avx512 => AVX2 | AVX512,
            Isa::Any => u8::MAX,
        }
    }

    /// Whether code that may use this may use all of `other`.
    pub fn includes(self, other: Self) -> bool {
        other.capabilities() & !self.capabilities() == 0
    }

    /// The widest that this CPU has.
    pub fn best() -> Self {
        #[cfg(target_arch = "x86_64")]
        return x86::best();
        #[cfg(not(target_arch = "x86_64"))]
        return Isa::Scalar;
    }

    /// Whether this CPU has it.
    pub fn is_supported(self) -> bool {
        Self::best().includes(self)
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
            Isa::Any => "any",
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
pub(crate) trait Tier: Copy + Send + Sync + 'static {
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

    /// The same in a function of its own, so that a loop within other code of this tier has all the registers.
    #[inline(never)]
    #[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
    fn enter_apart<R>(self, body: impl FnOnce() -> R) -> R {
        self.enter(body)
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
