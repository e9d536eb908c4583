//! From a definition and the user's flags to checked cases and variants.

use super::{params, value_list};
use crate::definition::names::fold_name;
use crate::definition::spelling::{Names, check_case_count};
use crate::{
    Axis, Case, Context, Definition, Filter, InputError, Isa, Recipe, Result, Role, Variant, Workload, find_named,
    to_name, workload_of,
};
use indexmap::{IndexMap, IndexSet};

/// The name under which the baseline runs against itself.
pub const CONTROL: &str = "control";

/// The measures that every workload has, besides its metrics.
pub const MEASURES: [&str; 4] = ["speedup", "ns_per_item", "cycles_per_item", "bytes_per_second"];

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
    /// More axes to treat as choices, as typed.
    pub choose: Vec<String>,
    /// Whether to narrow each crossover.
    pub refine: bool,
    /// Each parameter and its list of values, as typed. They are for `kernels`, or else for the definition's kernels.
    pub params: Vec<(String, String)>,
    /// The cases of an earlier run, in place of the definition's. They may lack axes that were added since.
    pub cases: Option<Vec<Case>>,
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
    Ok(Variant { isa, is_loaded: true, ..Variant::without_code(name, kernel.role, &kernel.summary) })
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
    let kernel_axes = std::mem::take(&mut definition.kernel_axes);
    if choices.quick {
        replace(definition, quick);
        definition.vary.extend(quick_vary);
    }
    if choices.kernels.iter().any(|kernel| kernel.role != Role::Peer) {
        replace(definition, kernel_axes);
    }
    replace(definition, set);
    definition.vary.retain(|change| !change.0.is_empty());

    if let Some(cases) = &choices.cases {
        let complete = |case: &Case| {
            let mut axes = Filter(case.0.iter().map(|(axis, value)| (axis.clone(), vec![value.clone()])).collect());
            names.respell_filter(&mut axes)?;
            Ok(names.grid(&definition.axes, &axes)?.swap_remove(0))
        };
        return cases.iter().map(complete).collect();
    }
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
    // An answer says how far the best choice is from the floor.
    let is_tuned = |kernel: &Recipe| !kernel.params.0.is_empty();
    let needs_floor =
        definition.kernels.iter().any(is_tuned) || !definition.choose.is_empty() && definition.proposal.is_none();
    let is_chosen = |variant: &&Variant| {
        variant.name != definition.baseline
            && (chosen.is_empty()
                || chosen.contains(&variant.name)
                || needs_floor && variant.is_floor
                || peers.iter().any(|peer| peer.name == variant.name))
    };
    let listed: Vec<&Variant> =
        [names.variant(&definition.baseline)?].into_iter().chain(names.variants.iter().filter(is_chosen)).collect();
    definition.variants = listed.iter().map(|variant| variant.name.clone()).collect();
    let combinations = |variant: &Variant| {
        let kernel = definition.kernels.iter().find(|kernel| kernel.name == variant.name);
        params::combinations(variant, kernel.map_or(&Filter::default(), |kernel| &kernel.params))
    };
    let mut variants: Vec<Variant> = listed.into_iter().flat_map(combinations).collect();
    variants[0].role = Role::Baseline;
    Ok(variants)
}

/// Applies `--param`, and checks every kernel's parameters.
fn set_params(definition: &mut Definition, choices: &Choices, axes: &[Axis]) -> Result<()> {
    let is_given = |kernel: &Recipe| choices.kernels.iter().any(|given| given.name == kernel.name);
    for (place, (name, values)) in choices.params.iter().enumerate() {
        if choices.params[..place].iter().any(|(earlier, _)| earlier == name) {
            return Err(InputError(format!("--param gives {name} twice; list its values once, with commas")));
        }
        let has_it = |kernel: &Recipe| kernel.params.0.contains_key(name);
        let is_declared = definition.kernels.iter().any(has_it);
        // Without --kernel it is for the file's kernels that have it, or else for all but the baseline.
        let is_alone = definition.kernels.len() == 1;
        let takes_it = |kernel: &Recipe| match choices.kernels.iter().any(|given| given.role != Role::Peer) {
            true => is_given(kernel) && kernel.role != Role::Peer,
            false if is_declared => has_it(kernel),
            false => kernel.role != Role::Peer && (is_alone || kernel.name != definition.baseline),
        };
        let takers: Vec<usize> =
            (0..definition.kernels.len()).filter(|&kernel| takes_it(&definition.kernels[kernel])).collect();
        if takers.is_empty() {
            return Err(InputError("--param needs a kernel of yours, from --kernel or [[kernels]]".into()));
        }
        for kernel in takers {
            definition.kernels[kernel].params.0.insert(name.clone(), params::parse_values(values)?);
        }
    }
    definition.kernels.iter_mut().try_for_each(|kernel| params::respell(&mut kernel.params, axes))
}

/// A ruling and a claim are about one piece of code, which a kernel with parameters is not.
fn check_rulings_are_on_single_kernels(definition: &Definition) -> Result<()> {
    let claimed = definition.claims.iter().flat_map(|claim| claim.over.iter().chain([&claim.variant]));
    let mut named = claimed.chain(definition.proposal.iter().map(|proposal| &proposal.variant));
    let is_tuned =
        |name: &&String| definition.kernels.iter().any(|kernel| kernel.name == **name && !kernel.params.0.is_empty());
    named.find(is_tuned).map_or(Ok(()), |name| {
        Err(InputError(format!(
            "kernel `{name}` has parameters, so no proposal or claim can name it; set them in `flags`"
        )))
    })
}

impl Plan {
    /// Checks a definition, and applies the choices to it.
    pub fn new(mut definition: Definition, choices: &Choices, context: &Context) -> Result<Self> {
        // A custom workload takes the kinds of its axes from their values.
        definition.axes.expand_ranges()?;
        let workload = workload_of(&definition)?;
        definition.choose.extend(choices.choose.iter().cloned());
        definition.refine |= choices.refine;
        definition.workload = workload.name().into();
        definition.kernels.retain(|declared| choices.kernels.iter().all(|given| given.name != declared.name));
        definition.kernels.extend(choices.kernels.iter().cloned());
        let axes = workload.axes();
        set_params(&mut definition, choices, &axes)?;
        let discover = |axis: &Axis| Ok((axis.name, workload.discover(axis.name, context)?));
        let names = Names {
            discovered: axes
                .iter()
                .filter(|axis| axis.is_discovered())
                .map(discover)
                .collect::<Result<IndexMap<_, _>>>()?,
            variants: known_variants(&*workload, &definition.kernels)?,
            measures: MEASURES.into_iter().chain(workload.metrics()).map(String::from).collect(),
            params: definition.kernels.iter().flat_map(|kernel| kernel.params.0.keys().cloned()).collect(),
            axes,
        };
        names.respell(&mut definition)?;
        check_rulings_are_on_single_kernels(&definition)?;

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
        let is_fixed = |axis: &&String| cases.iter().all(|case| case.0[*axis] == cases[0].0[*axis]);
        if let Some(axis) = choices
            .choose
            .iter()
            .map(|typed| names.axis(typed).map(|axis| axis.name.to_string()))
            .collect::<Result<Vec<_>>>()?
            .iter()
            .find(is_fixed)
        {
            return Err(InputError(format!(
                "--choose {axis} needs several values to choose from; give them with --set {axis}=V1,V2"
            )));
        }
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

    /// For each case, the number of its group: the cases that differ only in chosen axes. Empty if no axis is chosen.
    pub fn groups(&self) -> Vec<usize> {
        let chosen = &self.definition.choose;
        let mut inputs = IndexSet::new();
        let cases = self.cases.iter().filter(|_| !chosen.is_empty());
        cases.map(|case| inputs.insert_full(case.keeping(|axis| !chosen.contains(axis))).0).collect()
    }
}
