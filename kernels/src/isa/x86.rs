//! Run-time detection of the two x86 tiers.

use super::{Isa, Tier};
use std::sync::LazyLock;

/// Declares a tier from one list of features, so that what is detected is what is enabled.
macro_rules! tier {
    ($name:ident: $($feature:tt),+) => {
        #[derive(Clone, Copy)]
        pub(crate) struct $name(());

        impl $name {
            pub(super) const FEATURES: &[&str] = &[$($feature),+];

            fn is_detected() -> bool {
                $(is_x86_feature_detected!($feature))&&+
            }
        }

        impl Tier for $name {
            #[inline]
            fn get() -> Self {
                assert!(best().includes(Isa::$name), "this CPU lacks {}", Isa::$name.name());
                Self(())
            }

            #[inline(always)]
            fn enter<R>(self, body: impl FnOnce() -> R) -> R {
                $(#[target_feature(enable = $feature)])+
                fn enabled<R>(body: impl FnOnce() -> R) -> R {
                    body()
                }
                // SAFETY: `get` alone makes `self`, after detecting every feature enabled above.
                unsafe { enabled(body) }
            }
        }
    };
}

tier!(Avx2: "avx2", "bmi1", "bmi2", "lzcnt", "popcnt", "sse4.2");
tier!(Avx512: "avx2", "bmi1", "bmi2", "lzcnt", "popcnt", "sse4.2", "avx512f", "avx512bw", "avx512dq",
    "avx512vl", "avx512vbmi", "avx512vbmi2", "avx512vpopcntdq");

impl Avx512 {
    /// For steps to which wider vectors add nothing.
    #[inline(always)]
    pub(crate) fn avx2(self) -> Avx2 {
        Avx2(())
    }
}

impl Avx2 {
    /// AMD runs PDEP and PEXT in microcode before Zen 3, which is family 0x19.
    #[inline(always)]
    pub(crate) fn has_fast_pdep(self) -> bool {
        static IS_FAST: LazyLock<bool> = LazyLock::new(|| {
            use std::arch::x86_64::__cpuid;
            let is_intel = __cpuid(0).ebx == u32::from_le_bytes(*b"Genu");
            let signature = __cpuid(1).eax;
            is_intel || (signature >> 8 & 0xf) + (signature >> 20 & 0xff) >= 0x19
        });
        *IS_FAST
    }
}

#[inline]
pub(super) fn best() -> Isa {
    static BEST: LazyLock<Isa> = LazyLock::new(|| match (Avx2::is_detected(), Avx512::is_detected()) {
        (_, true) => Isa::Avx512,
        (true, false) => Isa::Avx2,
        (false, false) => Isa::Scalar,
    });
    *BEST
}
