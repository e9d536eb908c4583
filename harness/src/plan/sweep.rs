//! An experiment that has passed every check that needs no timing, with its kernels built and examined.

use super::Settings;
use super::kernel::{self, Built};
use crate::machine::memory;
use crate::measure::scratch::Scratch;
use crate::measure::worker::protocol::{Entrant, Job, Task};
use crate::privacy::without_secrets;
use crate::record::{self, BASELINE, ContractRecord, Record, VariantRecord};
use crate::text::label;
use anyhow::{Context as _, Result, ensure};
use lanebench_experiments::{Case, Context, Definition, Isa, Plan, Refusal, Role, Variant};
use std::cell::RefCell;
use std::time::Duration;

/// A contract takes what it needs to know of the sweep from this many cases.
const EXAMINED_CASES: usize = 200;
/// Built-in code and generators may take this many times as long as a kernel.
const BUILT_IN_PATIENCE: f64 = 12.0;

/// A variant, with what a worker needs to run it.
struct Member {
    variant: Variant,
    built: Option<Built>,
    /// Why it runs in no case.
    refused: Option<Refusal>,
    contract: Option<ContractRecord>,
}

pub(crate) struct Sweep<'a> {
    plan: Plan,
    settings: Settings,
    pub(crate) scratch: &'a Scratch,
    /// The baseline first. The control is not among them.
    members: Vec<Member>,
    custom: Option<Built>,
    pub(crate) header: Record,
    /// Of the user's input when the run began.
    stamp: u64,
    available_bytes: usize,
    /// The variants that hung, for which no further case waits.
    pub(crate) hung: RefCell<Vec<usize>>,
}

/// The member behind a variant of the record, where the baseline stands twice.
fn member_of(variant: usize) -> usize {
    variant.saturating_sub(record::CONTROL)
}

impl<'a> Sweep<'a> {
    pub(crate) fn new(plan: Plan, settings: Settings, scratch: &'a Scratch, command: String) -> Result<Self> {
        let stamp = plan.workload.stamp_input(&settings.context)?;
        let header = Record {
            input: plan.workload.identify_input(&settings.context)?,
            total_cases: plan.cases.len(),
            item: plan.workload.item().into(),
            definition: plan.definition.clone(),
            metrics: plan.workload.metrics().into_iter().map(String::from).collect(),
            notes: plan.notes.clone(),
            ..settings.header(command)?
        };
        let available_bytes = memory::available();
        let mut sweep = Self {
            plan,
            settings,
            scratch,
            members: Vec::new(),
            custom: None,
            header,
            stamp,
            available_bytes,
            hung: RefCell::default(),
        };
        sweep.check_cases()?;
        if let Some(custom) = &sweep.plan.definition.custom {
            sweep.custom = Some(kernel::build(&custom.code, scratch.path()).context("cannot use the custom workload")?);
        }
        sweep.members = sweep.plan.variants.iter().map(|variant| sweep.build(variant)).collect::<Result<_>>()?;
        sweep.examine()?;
        sweep.complete_header();
        Ok(sweep)
    }

    fn cases(&self) -> impl Iterator<Item = &Case> {
        self.header.planned().map(|index| &self.plan.cases[index])
    }

    fn check_cases(&self) -> Result<()> {
        let gibibytes = |bytes: usize| bytes as f64 / f64::from(1 << 30);
        for case in self.cases() {
            let needed = self.plan.workload.memory(case, self.plan.variants.len() + 1);
            ensure!(
                needed <= self.available_bytes,
                "{}: the case {} may need {:.1} GiB of memory, and {:.1} GiB is free within this process's limits; choose smaller values with --set, or fewer --variants",
                self.header.name(),
                label(&self.plan.definition.words, case, case.0.keys()),
                gibibytes(needed),
                gibibytes(self.available_bytes)
            );
        }
        Ok(self.plan.workload.check_input(&self.cases().collect::<Vec<_>>(), &self.settings.context)?)
    }

    fn build(&self, variant: &Variant) -> Result<Member> {
        let mut member =
            Member { variant: variant.clone(), built: None, refused: self.lacking(variant.isa), contract: None };
        let own = self.plan.definition.kernels.iter().find(|recipe| recipe.name == variant.name);
        let built = match (own, variant.peer) {
            _ if member.refused.is_some() => return Ok(member),
            (Some(recipe), _) => kernel::build(recipe, self.scratch.path()),
            (_, Some(peer)) if !self.settings.builds_peers && !kernel::is_peer_built(peer) => {
                let advice = "is not built yet; --build-peers builds it, which takes several minutes once";
                ensure!(variant.role != Role::Baseline, "the baseline {} {advice}", variant.name);
                crate::tell(&format!("the peer {} is left out: it {advice}", variant.name));
                member.refused = Some(Refusal::Skipped(format!("it {advice}")));
                return Ok(member);
            }
            (_, Some(peer)) => kernel::build_peer(&variant.name, peer, self.scratch.path()),
            _ => return Ok(member),
        };
        match built {
            Err(error) if variant.peer.is_some() && variant.role != Role::Baseline => {
                crate::tell(&format!("cannot build the peer {}: {error:#}", variant.name));
                member.refused = Some(Refusal::Skipped("Cargo could not build it".into()));
            }
            built => member.built = Some(built.with_context(|| format!("cannot use the kernel {}", variant.name))?),
        }
        Ok(member)
    }

    /// Checks each loaded kernel against its contract. One that fails is wrong in every case.
    fn examine(&mut self) -> Result<()> {
        if self.members.iter().all(|member| member.built.is_none()) || self.plan.cases.is_empty() {
            return Ok(());
        }
        let cases = self.plan.cases.iter().take(EXAMINED_CASES).cloned().collect();
        for mut exam in self.answer(self.job(0, 0, Task::Examine(cases)), None)?.exams {
            let member = &mut self.members[member_of(exam.variant)];
            let loaded = member.built.as_mut().map_or(Ok(()), |built| built.add_loaded(&exam.loaded));
            loaded.with_context(|| format!("cannot use the kernel {}", member.variant.name))?;
            exam.contract.failure = exam.contract.failure.as_deref().map(without_secrets);
            member.refused = exam.contract.failure.clone().map(Refusal::Wrong);
            member.contract = Some(exam.contract);
        }
        Ok(())
    }

    fn complete_header(&mut self) {
        let known = self.plan.workload.variants();
        let describe = |(place, Member { variant, built, contract, .. }): (usize, &Member)| VariantRecord {
            name: variant.name.clone(),
            role: variant.role,
            style: known.iter().position(|listed| listed.name == variant.name).unwrap_or(known.len() + place),
            summary: variant.summary.clone(),
            kernel: variant.is_loaded.then(|| built.as_ref().map(|built| built.record.clone()).unwrap_or_default()),
            contract: contract.clone(),
        };
        let header = &mut self.header;
        header.variants = self.members.iter().enumerate().map(describe).collect();
        header.variants.insert(record::CONTROL, header.variants[BASELINE].control());
        header.proposed = header.named_proposals();
        header.custom = self.custom.as_ref().map(|built| built.record.clone());
        header.definition.kernels.iter_mut().for_each(kernel::make_portable);
        if let Some(custom) = &mut header.definition.custom {
            kernel::make_portable(&mut custom.code);
            custom.data.clear();
        }
    }

    pub(crate) fn check_stamp(&self) -> Result<()> {
        let is_same = self.plan.workload.stamp_input(&self.settings.context).is_ok_and(|stamp| stamp == self.stamp);
        ensure!(is_same, "the input changed during the run, which would mix old and new results; run it again");
        Ok(())
    }

    pub(crate) fn isa(&self, variant: usize) -> Isa {
        self.members[member_of(variant)].variant.isa
    }

    fn lacking(&self, isa: Isa) -> Option<Refusal> {
        Some(Refusal::Skipped(match isa {
            // Skylake and Cascade Lake have AVX-512, but not the parts that the kernels use.
            Isa::Avx512 if !Isa::Avx512.is_supported() => "this CPU lacks avx512 with VBMI2".into(),
            isa if !isa.is_supported() => format!("this CPU lacks {}", isa.name()),
            isa if isa > self.settings.max_isa => format!("needs {}, above --max-isa", isa.name()),
            _ => return None,
        }))
    }

    /// What a worker does for one case in one pass.
    pub(crate) fn job(&self, index: usize, pass: usize, task: Task) -> Job {
        let library = |built: &Built| built.libraries[pass % built.libraries.len()].clone();
        let entrant = |member: &Member| Entrant {
            name: member.variant.name.clone(),
            library: member.built.as_ref().map(library),
            refused: member.refused.clone(),
        };
        let case = self.plan.cases[index].clone();
        // Large inputs get longer.
        let usual = 5.0 + 2e-8 * self.plan.workload.memory(&case, 1) as f64;
        let timeout = self.settings.timeout.unwrap_or(usual);
        let whole = &self.plan.definition;
        Job {
            definition: Definition {
                workload: whole.workload.clone(),
                kernels: whole.kernels.clone(),
                custom: whole.custom.clone(),
                axes: whole.custom.as_ref().map(|_| self.plan.declared.clone()).unwrap_or_default(),
                ..Definition::default()
            },
            context: Context {
                cache: Some(self.scratch.path().into()),
                max_isa: self.settings.max_isa.name().into(),
                chosen: self.plan.chosen.clone(),
                pass,
                has_loaded: self.members.iter().any(|member| member.built.is_some()),
                custom: self.custom.as_ref().map(library),
                patience: Duration::from_secs_f64(timeout.max(BUILT_IN_PATIENCE * usual)),
                ..self.settings.context.clone()
            },
            case,
            // The process's number makes a rerun place its memory anew.
            shuffle: std::process::id() as usize * 1009 + index * 101 + pass * 37,
            variants: self.members[..1].iter().chain(&self.members).map(entrant).collect(),
            timeout: Duration::from_secs_f64(timeout),
            most_bytes: self.available_bytes / 4 * 3,
            task,
        }
    }
}
