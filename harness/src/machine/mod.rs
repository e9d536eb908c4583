//! What a record says of the machine and the build. Nothing here names a host, a user or a path.

pub(crate) mod memory;

use crate::files::digest;
use anyhow::Context;
use lanebench_experiments::{Isa, WIDE_BACKEND};
use serde::{Deserialize, Serialize};
use sysinfo::{CpuRefreshKind, RefreshKind, System};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Machine {
    pub(crate) cpu: String,
    pub(crate) arch: String,
    pub(crate) os: String,
    pub(crate) cores: usize,
    /// Data caches from the first level on, in bytes; empty where the system does not tell.
    pub(crate) caches: Vec<u64>,
    pub(crate) instruction_sets: Vec<String>,
    pub(crate) huge_pages: String,
}

pub(crate) fn read_setting(path: &str) -> Option<String> {
    Some(std::fs::read_to_string(path).ok()?.trim().into())
}

/// A field of the first processor in `/proc/cpuinfo`.
pub(crate) fn cpu_field(name: &str) -> Option<String> {
    read_setting("/proc/cpuinfo")?
        .lines()
        .filter_map(|line| line.split_once(':'))
        .find(|(field, _)| field.trim() == name)
        .map(|(_, value)| value.trim().into())
}

impl Machine {
    pub(crate) fn detect() -> Self {
        let system = System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()));
        let mut cpu = system.cpus().first().map_or("unknown CPU", |cpu| cpu.brand().trim()).to_string();
        // Virtual machines give several generations one brand.
        if let Some((family, model)) = cpu_field("cpu family").zip(cpu_field("model")) {
            cpu += &format!(" (family {family}, model {model})");
        }
        let cache = |index: usize| {
            let field = |name: &str| read_setting(&format!("/sys/devices/system/cpu/cpu0/cache/index{index}/{name}"));
            field("type").filter(|kind| kind != "Instruction")?;
            Some(field("size")?.strip_suffix('K')?.parse::<u64>().ok()? << 10)
        };
        let huge_pages = read_setting("/sys/kernel/mm/transparent_hugepage/enabled");
        Self {
            cpu,
            arch: std::env::consts::ARCH.into(),
            os: std::env::consts::OS.into(),
            cores: system.cpus().len(),
            caches: (0..8).filter_map(cache).collect(),
            instruction_sets: Isa::ALL.iter().filter(|isa| isa.is_supported()).map(|isa| isa.name().into()).collect(),
            huge_pages: huge_pages
                .as_deref()
                .and_then(|modes| modes.split(['[', ']']).nth(1))
                .unwrap_or("unknown")
                .into(),
        }
    }

    /// The CPU's usual name, such as "Zen 5". Virtual machines give several generations one brand.
    pub(crate) fn name(&self) -> String {
        let number = |text: &str| text.parse::<u32>().ok();
        let (brand, signature) = self.cpu.split_once(" (family ").unwrap_or((&self.cpu, ""));
        let signature = signature
            .trim_end_matches(')')
            .split_once(", model ")
            .and_then(|(family, model)| number(family).zip(number(model)));
        let generation = match signature {
            Some((23, ..=0x2f)) => "Zen 1",
            Some((23, _)) => "Zen 2",
            Some((25, 0x10..=0x1f | 0x60..)) => "Zen 4",
            Some((25, _)) => "Zen 3",
            Some((26, _)) => "Zen 5",
            Some((6, 60 | 63 | 69 | 70)) => "Haswell",
            Some((6, 61 | 71 | 79 | 86)) => "Broadwell",
            Some((6, 78 | 85 | 94)) => "Skylake",
            Some((6, 106 | 108 | 125 | 126)) => "Ice Lake",
            Some((6, 140 | 141)) => "Tiger Lake",
            Some((6, 151 | 154)) => "Alder Lake",
            Some((6, 183 | 186 | 191)) => "Raptor Lake",
            Some((6, 143)) => "Sapphire Rapids",
            Some((6, 207)) => "Emerald Rapids",
            Some((6, 173 | 174)) => "Granite Rapids",
            _ => brand,
        };
        generation.into()
    }

    pub(crate) fn has_cpu_of(&self, other: &Self) -> bool {
        (&self.cpu, &self.caches, &self.instruction_sets) == (&other.cpu, &other.caches, &other.instruction_sets)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Build {
    pub(crate) version: String,
    pub(crate) commit: String,
    pub(crate) rustc: String,
    pub(crate) flags: String,
    pub(crate) wide_backend: String,
    /// A digest of the executable, which tells apart builds of uncommitted changes.
    pub(crate) binary: String,
}

impl Build {
    pub(crate) fn current() -> anyhow::Result<Self> {
        Ok(Self {
            version: env!("CARGO_PKG_VERSION").into(),
            commit: env!("LANEBENCH_COMMIT").into(),
            rustc: env!("LANEBENCH_RUSTC").into(),
            flags: format!("opt-level={} {}", lanebench_experiments::OPT_LEVEL, env!("LANEBENCH_FLAGS")).trim().into(),
            wide_backend: WIDE_BACKEND.into(),
            binary: digest(
                &std::env::current_exe().and_then(std::fs::read).context("cannot read the running executable")?,
            ),
        })
    }

    /// Whether the same source was compiled the same way, perhaps on another host.
    pub(crate) fn has_source_of(&self, other: &Self) -> bool {
        let is_named = !self.commit.ends_with("-modified") && self.commit != "unknown";
        self == other || is_named && *self == Self { binary: self.binary.clone(), ..other.clone() }
    }
}
