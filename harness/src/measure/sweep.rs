//! An experiment that has passed every check that needs no timing, with its kernels built and examined.

use super::Request;
use super::worker::protocol::{Entrant, Job, Task};
use crate::machine::memory;
use crate::plan::Settings;
use crate::plan::kernel::{self, Built};
use crate::privacy::without_variables;
use crate::process::scratch::Scratch;
use crate::record::{self, ContractRecord, DOES_NOT_COMPILE, Record, VariantRecord};
use crate::text::label;
use anyhow::{Context as _, Result, ensure};
use lanebench_experiments::stopwatch::CLOCK_METHOD;
use lanebench_experiments::{Case, Context, Definition, Filter, Isa, Plan, Recipe, Refusal, Role, Variant, stem};
use std::cell::RefCell;
use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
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
    /// The first combination of its kernel's parameters that has the same machine code, if that is another.
    twin: Option<String>,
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
            groups: plan.groups(),
            whole_axes: plan
                .workload
                .axes()
                .iter()
                .filter(|axis| axis.is_whole())
                .map(|axis| axis.name.into())
                .collect(),
            clock: Some(CLOCK_METHOD.into()),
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
        sweep.find_python();
        sweep.members = sweep.build_members()?;
        sweep.examine()?;
        sweep.choose_sound_baseline();
        sweep.complete_header();
        Ok(sweep)
    }

    pub(crate) fn cases(&self) -> impl Iterator<Item = &Case> {
        self.header.planned().map(|index| &self.plan.cases[index])
    }

    fn check_cases(&self) -> Result<()> {
        let gibibytes = |bytes: usize| bytes as f64 / f64::from(1 << 30);
        let mut needs: HashMap<Case, usize> = HashMap::new();
        for case in self.cases() {
            // Cases that share a worker are in memory together.
            let needed = needs.entry(self.header.inputs_of(case)).or_default();
            *needed += self.plan.workload.memory(case, self.plan.variants.len() + 1);
            let needed = *needed;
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

    /// Without one, the engines and their writers are left out.
    fn find_python(&mut self) {
        let has_writers = self.plan.workload.has_writers();
        if self.settings.python.is_none() && (has_writers || self.plan.variants.iter().any(Variant::is_engine)) {
            let found = kernel::engines_python(self.settings.builds_peers);
            self.settings.python = found
                .inspect_err(|error| crate::tell(&format!("cannot install the engines: {error:#}")))
                .ok()
                .flatten();
        }
    }

    /// The recipe of a user's kernel, with this variant's values of its parameters.
    fn recipe(&self, variant: &Variant) -> Option<Recipe> {
        let recipe = self.plan.definition.kernels.iter().find(|recipe| recipe.name == stem(&variant.name))?;
        let values = variant.params.0.iter().map(|(name, value)| (name.clone(), vec![value.clone()]));
        Some(Recipe { params: Filter(values.collect()), ..recipe.clone() })
    }

    fn build_members(&self) -> Result<Vec<Member>> {
        let variants = &self.plan.variants;
        let is_tuned = |variant: &&Variant| !variant.params.0.is_empty() && self.settings.obstacle(variant).is_none();
        let tuned: Vec<&Variant> = variants.iter().filter(is_tuned).collect();
        let recipes: Vec<Recipe> = tuned.iter().filter_map(|variant| self.recipe(variant)).collect();
        let mut combinations = kernel::build_many(&recipes, self.scratch.path());
        let has_failed = |kernel: &str| {
            recipes.iter().zip(&combinations).all(|(recipe, built)| recipe.name != kernel || built.is_err())
        };
        if let Some(place) = recipes.iter().position(|recipe| has_failed(&recipe.name)) {
            combinations.swap_remove(place).with_context(|| format!("cannot use the kernel {}", tuned[place].name))?;
        }
        let mut combinations = combinations.into_iter();
        let mut firsts: HashMap<(&str, String), &String> = HashMap::new();
        let member = |variant| {
            let Some(built) = is_tuned(&variant).then(|| combinations.next()).flatten() else {
                return self.build(variant);
            };
            let mut member =
                Member { variant: variant.clone(), built: None, refused: None, contract: None, twin: None };
            match built {
                Ok(built) => {
                    let first = *firsts.entry((stem(&variant.name), built.code())).or_insert(&variant.name);
                    member.twin = (*first != variant.name).then(|| first.clone());
                    member.built = Some(built);
                }
                Err(error) => {
                    crate::tell(&format!("{} does not compile, and is left out: {error:#}", variant.name));
                    member.refused = Some(Refusal::Skipped(DOES_NOT_COMPILE.into()));
                }
            }
            Ok(member)
        };
        variants.iter().map(member).collect()
    }

    /// A baseline that is only the first of many combinations gives way to the next if it cannot run.
    fn choose_sound_baseline(&mut self) {
        let kernel = stem(&self.members[0].variant.name);
        let sound =
            self.members.iter().position(|member| stem(&member.variant.name) == kernel && member.refused.is_none());
        if let Some(sound) = sound.filter(|&sound| sound > 0) {
            self.members[0].variant.role = self.members[sound].variant.role;
            self.members[sound].variant.role = Role::Baseline;
            self.members[..=sound].rotate_right(1);
        }
    }

    fn build(&self, variant: &Variant) -> Result<Member> {
        let obstacle = self.settings.obstacle(variant);
        if let Some(cause) = obstacle.as_ref().filter(|_| variant.peer.is_some()) {
            ensure!(variant.role != Role::Baseline, "the baseline {} cannot run: {cause}", variant.name);
            crate::tell(&format!("the peer {} is left out: {cause}", variant.name));
        }
        let refused = obstacle.map(Refusal::Skipped);
        let mut member = Member { variant: variant.clone(), built: None, refused, contract: None, twin: None };
        let built = match (self.recipe(variant), variant.peer) {
            _ if member.refused.is_some() => return Ok(member),
            (Some(recipe), _) => kernel::build(&recipe, self.scratch.path()).map(Some),
            _ if variant.is_engine() => {
                let python = self.settings.python.as_deref().context("it could not be installed");
                let version = python.and_then(|python| kernel::engine_version(python, &variant.name));
                version.map(|version| member.variant.summary += &format!(" {version}")).map(|()| None)
            }
            (_, Some(peer)) => kernel::build_peer(&variant.name, peer, self.scratch.path()),
            _ => return Ok(member),
        };
        match built {
            Err(error) if variant.peer.is_some() && variant.role != Role::Baseline => {
                crate::tell(&format!("the peer {} is left out: {error:#}", variant.name));
                let reason = if variant.is_engine() { "Python cannot import it" } else { "Cargo could not build it" };
                member.refused = Some(Refusal::Skipped(reason.into()));
            }
            built => member.built = built.with_context(|| format!("cannot use the kernel {}", variant.name))?,
        }
        Ok(member)
    }

    /// Checks each loaded kernel against its contract. One that fails is wrong in every case.
    fn examine(&mut self) -> Result<()> {
        if self.members.iter().all(|member| member.built.is_none()) || self.plan.cases.is_empty() {
            return Ok(());
        }
        let cases = self.plan.cases.iter().take(EXAMINED_CASES).cloned().collect();
        let mut job = self.job(&self.plan.cases[0], 0, Task::Examine(cases));
        for (variant, entrant) in job.entrants().enumerate() {
            entrant.library.take_if(|_| self.members[member_of(variant)].twin.is_some());
        }
        for mut exam in self.answer(job, None)?.exams {
            let member = &mut self.members[member_of(exam.variant)];
            let loaded = member.built.as_mut().map_or(Ok(()), |built| built.add_loaded(&exam.loaded));
            loaded.with_context(|| format!("cannot use the kernel {}", member.variant.name))?;
            exam.contract.failure = exam.contract.failure.as_deref().map(without_variables);
            member.refused = exam.contract.failure.clone().map(Refusal::Wrong);
            member.contract = Some(exam.contract);
        }
        for place in 0..self.members.len() {
            let first = &self.members[self.first_of_code(place)];
            let code = first.built.as_ref().map(|built| built.record.code.clone()).unwrap_or_default();
            let (refused, contract) = (first.refused.clone(), first.contract.clone());
            let member = &mut self.members[place];
            (member.refused, member.contract) = (refused, contract);
            member.built.iter_mut().for_each(|built| built.record.code.clone_from(&code));
        }
        Ok(())
    }

    /// The first member that has the same machine code as this one.
    fn first_of_code(&self, member: usize) -> usize {
        let twin = self.members[member].twin.as_ref();
        self.members.iter().position(|first| Some(&first.variant.name) == twin).unwrap_or(member)
    }

    /// Equal for two variants of two cases if they run the same code on the same input, so that one timing serves both.
    pub(crate) fn work_of(&self, variant: usize, case: &Case) -> (usize, Case) {
        let member = &self.members[member_of(variant)].variant;
        let matters = |axis: &String| member.is_loaded || !self.plan.workload.ignores(&member.name, axis);
        (
            if variant == record::CONTROL { usize::MAX } else { self.first_of_code(member_of(variant)) },
            case.keeping(matters),
        )
    }

    pub(crate) fn case_of<'c>(&'c self, request: &'c Request) -> &'c Case {
        request.refined.as_ref().unwrap_or_else(|| &self.plan.cases[request.index])
    }

    fn complete_header(&mut self) {
        let describe = |Member { variant, built, contract, .. }: &Member| VariantRecord {
            name: variant.name.clone(),
            role: variant.role,
            params: variant.params.clone(),
            is_floor: variant.is_floor,
            summary: variant.summary.clone(),
            kernel: variant.is_loaded.then(|| built.as_ref().map(|built| built.record.clone()).unwrap_or_default()),
            contract: contract.clone(),
        };
        let header = &mut self.header;
        header.variants = self.members.iter().map(describe).collect();
        header.variants.insert(record::CONTROL, VariantRecord::control());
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

    /// Why a variant runs in no case.
    pub(crate) fn refusal(&self, variant: usize) -> Option<&Refusal> {
        self.members[member_of(variant)].refused.as_ref()
    }

    /// What a worker does for one case in one pass.
    pub(crate) fn job(&self, case: &Case, pass: usize, task: Task) -> Job {
        let library = |built: &Built| built.libraries[pass % built.libraries.len()].clone();
        let entrant = |member: &Member| Entrant {
            name: member.variant.name.clone(),
            library: member.built.as_ref().map(library),
            refused: member.refused.clone(),
        };
        // Large inputs get longer.
        let usual = 5.0 + 2e-8 * self.plan.workload.memory(case, 1) as f64;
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
                has_users_kernel: self
                    .members
                    .iter()
                    .any(|member| member.built.is_some() && member.variant.peer.is_none()),
                python: self.settings.python.clone().filter(|_| {
                    self.members.iter().any(|member| member.variant.is_engine() && member.refused.is_none())
                }),
                writers_python: self.settings.python.clone(),
                custom: self.custom.as_ref().map(library),
                patience: Duration::from_secs_f64(timeout.max(BUILT_IN_PATIENCE * usual)),
                ..self.settings.context.clone()
            },
            case: case.clone(),
            siblings: Vec::new(),
            first_number: 0,
            // A rerun places its memory anew.
            shuffle: RandomState::new().hash_one(pass) as u32 as usize,
            variants: self.members[..1].iter().chain(&self.members).map(entrant).collect(),
            timeout: Duration::from_secs_f64(timeout),
            most_bytes: self.available_bytes / 4 * 3,
            task,
        }
    }
}
