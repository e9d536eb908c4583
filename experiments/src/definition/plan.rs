//! From a definition and the user's flags to checked cases and variants.

use super::value_list;
use crate::definition::names::fold_name;
use crate::definition::spelling::{Names, check_case_count};
use crate::{
    Case, Context, Definition, Filter, InputError, Isa, Recipe, Result, Role, Variant, Workload, find_named, to_name,
    workload_of,
};
use indexmap::{IndexMap, IndexSet};

/// The name under which the baseline runs against itself.
pub const CONTROL: &str = "control";

/// What the command line changes in a definition.
#[derive(Clone, Debug, Default)]
pub struct Choices {
    /// Use the definition's `quick` axes.
    pub quick: bool,
    /// Each axis and its list of values, as typed.
    pub set: Vec<(String, String)>,
    /// Variants, as typed; empty for the definition's.
    pub variants: Vec<String>,
    /// Kernels to add. Each is chosen as if `variants` named it, and replaces the definition's of its name.
    pub kernels: Vec<Recipe>,
    /// The baseline, as typed.
    pub baseline: Option<String>,
}

/// An experiment that is ready to run.
pub struct Plan {
    /// With every name and value in its one spelling, and the choices applied.
    pub definition: Definition,
    /// Its workload.
    pub workload: Box<dyn Workload>,
    /// The baseline first.
    pub variants: Vec<Variant>,
    /// In the order of the sweep.
    pub cases: Vec<Case>,
    /// What a reader should know of the whole sweep.
    pub notes: Vec<String>,
    /// As in [`Context::chosen`].
    pub chosen: Vec<String>,
    /// Every value that the file or the flags give each axis, which is all that is known of a custom one.
    pub declared: Filter,
}

/// A user's kernel as a variant without its code.
fn declare(kernel: &Recipe, known: &[Variant]) -> Result<Variant> {
    let name = &kernel.name;
    let refuse = |cause: &str| Err(InputError(format!("kernel `{}` {cause}", kernel.name)));
    if !(1..=80).contains(&name.chars().count()) || to_name(name) != name.replace(['.', '+', '@'], "-") {
        return refuse("needs a name of 1 to 80 letters, digits, `-`, `_`, `.`, `+` or `@`");
    }
    if known.iter().map(|variant| &variant.name[..]).chain([CONTROL]).any(|taken| fold_name(taken) == fold_name(name)) {
        return refuse("has the name of another variant; give it its own, as in --kernel NAME=PATH");
    }
    if kernel.sources.is_empty() {
        return refuse("needs `sources`");
    }
    if !matches!(kernel.role, Role::Candidate | Role::Peer) {
        return refuse("has a role other than candidate or peer");
    }
    let isa =
        if kernel.isa.is_empty() { Isa::Scalar } else { *find_named("isa", &kernel.isa, Isa::ALL, |isa| isa.name())? };
    Ok(Variant {
        name: name.clone(),
        summary: kernel.summary.clone(),
        isa,
        role: kernel.role,
        is_loaded: true,
        peer: None,
        code: None,
    })
}

/// The workload's variants, then the user's.
pub fn known_variants(workload: &dyn Workload, kernels: &[Recipe]) -> Result<Vec<Variant>> {
    if workload.interface().is_none() && !kernels.is_empty() {
        let name = workload.name();
        return Err(InputError(format!(
            "the workload {name} takes no kernels; `lanebench new --help` lists those that do"
        )));
    }
    let mut variants = workload.variants();
    for kernel in kernels {
        variants.push(declare(kernel, &variants)?);
    }
    if variants.is_empty() {
        return Err(InputError("a custom workload needs at least one kernel, in [[kernels]] or --kernel".into()));
    }
    Ok(variants)
}

/// Applies `--quick` and `--set`, and returns the cases.
fn sweep(names: &Names, definition: &mut Definition, choices: &Choices) -> Result<Vec<Case>> {
    let mut set = Filter::default();
    for (typed, values) in &choices.set {
        let axis = names.axis(typed)?;
        if set.0.insert(axis.name.into(), value_list::split(axis, values, names.offered(axis))?).is_some() {
            let name = axis.name;
            return Err(InputError(format!("--set gives the axis {name} twice; list its values once, with commas")));
        }
    }
    names.respell_filter(&mut set)?;
    let quick = std::mem::take(&mut definition.quick);
    let quick_vary = std::mem::take(&mut definition.quick_vary);
    let replace = |definition: &mut Definition, axes: Filter| {
        for (axis, values) in axes.0 {
            definition.vary.iter_mut().for_each(|change| drop(change.0.shift_remove(&axis)));
            definition.axes.0.insert(axis, values);
        }
    };
    if choices.quick {
        replace(definition, quick);
        definition.vary.extend(quick_vary);
    }
    replace(definition, set);
    definition.vary.retain(|change| !change.0.is_empty());

    let mut cases = IndexSet::<Case>::from_iter(names.grid(&definition.axes, &Filter::default())?);
    // Stating the base value of each varied axis lets a report name cases by what they change.
    let is_varied = |axis: &String| definition.vary.iter().any(|change| change.0.contains_key(axis));
    for (axis, base) in cases[0].0.iter().filter(|(axis, _)| is_varied(axis)) {
        if cases.iter().all(|case| case.0[axis] == *base) {
            definition.axes.0.insert(axis.clone(), vec![base.clone()]);
        }
    }
    for change in &definition.vary {
        cases.extend(names.grid(&definition.axes, change)?);
        check_case_count(cases.len())?;
    }
    Ok(cases.into_iter().collect())
}

/// Applies `--variants`, and returns the baseline and the chosen variants.
fn choose(names: &Names, definition: &mut Definition, choices: &Choices) -> Result<Vec<Variant>> {
    let kernel_names = |kernels: &[Recipe]| kernels.iter().map(|kernel| kernel.name.clone()).collect::<Vec<_>>();
    let (peers, kernels): (Vec<Recipe>, Vec<Recipe>) =
        choices.kernels.iter().cloned().partition(|kernel| kernel.role == Role::Peer);
    let mut chosen = [choices.variants.clone(), kernel_names(&kernels)].concat();
    names.respell_variants(&mut chosen)?;
    let quick_variants = std::mem::take(&mut definition.quick_variants);
    if choices.quick && !quick_variants.is_empty() {
        definition.variants = quick_variants;
    }
    if chosen.is_empty() {
        chosen = if definition.variants.is_empty() {
            kernel_names(&definition.kernels[..definition.kernels.len() - peers.len()])
        } else {
            definition.variants.clone()
        };
    }
    let is_chosen = |variant: &&Variant| {
        variant.name != definition.baseline
            && (chosen.is_empty()
                || chosen.contains(&variant.name)
                || peers.iter().any(|peer| peer.name == variant.name))
    };
    let baseline = Variant { role: Role::Baseline, ..names.variant(&definition.baseline)?.clone() };
    let variants: Vec<_> = std::iter::once(baseline).chain(names.variants.iter().filter(is_chosen).cloned()).collect();
    definition.variants = variants.iter().map(|variant| variant.name.clone()).collect();
    Ok(variants)
}

impl Plan {
    /// Checks a definition, and applies the choices to it.
    pub fn new(mut definition: Definition, choices: &Choices, context: &Context) -> Result<Self> {
        let workload = workload_of(&definition)?;
        definition.workload = workload.name().into();
        definition.kernels.retain(|own| choices.kernels.iter().all(|given| given.name != own.name));
        definition.kernels.extend(choices.kernels.iter().cloned());
        let axes = workload.axes();
        let discover = |axis: &crate::Axis| Ok((axis.name, workload.discover(axis.name, context)?));
        let names = Names {
            discovered: axes
                .iter()
                .filter(|axis| axis.is_discovered())
                .map(discover)
                .collect::<Result<IndexMap<_, _>>>()?,
            variants: known_variants(&*workload, &definition.kernels)?,
            measures: ["speedup", "ns_per_item"].into_iter().chain(workload.metrics()).map(String::from).collect(),
            axes,
        };
        names.respell(&mut definition)?;

        let mut declared = definition.axes.clone();
        if let Some(typed) = &choices.baseline {
            let baseline = names.variant(typed)?.name.clone();
            if baseline != definition.baseline {
                // These speak of gains over the definition's own baseline.
                definition.claims.retain(|claim| claim.gate || claim.measure != "speedup" || !claim.over.is_empty());
                if !std::mem::take(&mut definition.ticket).is_empty() {
                    definition.proposal = None;
                }
                definition.charts.iter_mut().for_each(|chart| chart.title.clear());
            }
            definition.baseline = baseline;
        }
        let cases = sweep(&names, &mut definition, choices)?;
        let variants = choose(&names, &mut definition, choices)?;
        let is_swept = |axis: &str| !definition.axes.0.contains_key(axis);
        let notes =
            names.discovered.iter().filter(|(axis, _)| is_swept(axis)).filter_map(|(_, found)| found.note.clone());
        let chosen =
            names.discovered.keys().take(1).flat_map(|&axis| cases.iter().map(move |case| case.0[axis].to_string()));
        let chosen = IndexSet::<String>::from_iter(chosen).into_iter().collect();
        for (axis, values) in &mut declared.0 {
            let all: IndexSet<_> = values.iter().chain(cases.iter().map(|case| &case.0[axis])).cloned().collect();
            *values = all.into_iter().collect();
        }
        let workload = workload_of(&Definition { axes: declared.clone(), ..definition.clone() })?;
        Ok(Self { declared, chosen, notes: notes.collect(), definition, workload, variants, cases })
    }

    /// Keeps at most `most` cases, spread over those that need no more memory than the median one.
    pub fn keep_cheap_cases(&mut self, most: usize) {
        let memory = |case: &Case| self.workload.memory(case, self.variants.len());
        let mut sizes: Vec<usize> = self.cases.iter().map(memory).collect();
        sizes.sort_unstable();
        let cheap: Vec<&Case> = self.cases.iter().filter(|case| memory(case) <= sizes[sizes.len() / 2]).collect();
        self.cases = cheap.iter().step_by(cheap.len().div_ceil(most)).map(|&case| case.clone()).collect();
    }
}
