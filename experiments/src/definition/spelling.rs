//! Checks each name and value of a definition against its workload, and gives it its one spelling.

use super::chart::{MACHINE, VARIANT, Vocabulary};
use super::names::file_name;
use super::params;
use super::words::{self, Words};
use crate::{Axis, Case, Definition, Discovered, Filter, InputError, Result, Setting, Variant, find_named};
use indexmap::{IndexMap, IndexSet};

/// The most cases in one experiment.
pub(crate) const MAX_CASES: usize = 10_000;

/// The names that a workload knows.
pub(crate) struct Names {
    pub(crate) axes: Vec<Axis>,
    /// By axis.
    pub(crate) discovered: IndexMap<&'static str, Discovered>,
    pub(crate) variants: Vec<Variant>,
    pub(crate) measures: Vec<String>,
    /// The parameters of the user's kernels.
    pub(crate) params: Vec<String>,
}

impl Vocabulary for Names {
    fn dimension(&self, typed: &str) -> Result<String> {
        let known = self.axes.iter().map(|axis| axis.name).chain(self.params.iter().map(String::as_str));
        find_named("axis", typed, known.chain([VARIANT, MACHINE]).collect::<IndexSet<_>>(), |name| name)
            .map(String::from)
    }

    fn value(&self, dimension: &str, typed: &Setting) -> Result<Setting> {
        match self.axes.iter().find(|axis| axis.name == dimension) {
            Some(axis) => axis.parse(typed, self.offered(axis)),
            None if dimension == VARIANT => Ok(Setting::Name(self.variant(&typed.to_string())?.name.clone())),
            None => Ok(params::parse_value(typed)),
        }
    }

    fn measure(&self, typed: &str) -> Result<String> {
        find_named("measure", typed, &self.measures, |measure| measure).cloned()
    }
}

impl Names {
    pub(crate) fn axis(&self, typed: &str) -> Result<&Axis> {
        find_named("axis", typed, &self.axes, |axis| axis.name)
    }

    pub(crate) fn offered(&self, axis: &Axis) -> &[String] {
        self.discovered.get(axis.name).map_or(&[], |discovered| &discovered.names)
    }

    pub(crate) fn variant(&self, typed: &str) -> Result<&Variant> {
        find_named("variant", typed, &self.variants, |variant| &variant.name)
    }

    pub(crate) fn respell_variants<'a>(&self, names: impl IntoIterator<Item = &'a mut String>) -> Result<()> {
        names.into_iter().try_for_each(|name| self.variant(name).map(|variant| *name = variant.name.clone()))
    }

    fn respell_measure(&self, name: &mut String) -> Result<()> {
        *name = self.measure(if name.is_empty() { "speedup" } else { name })?;
        Ok(())
    }

    pub(crate) fn respell_filter(&self, filter: &mut Filter) -> Result<()> {
        filter.expand_ranges()?;
        for (typed, values) in std::mem::take(&mut filter.0) {
            let axis = self.axis(&typed)?;
            if values.is_empty() || values.len() > MAX_CASES {
                return Err(InputError(format!("axis {} needs 1 to {MAX_CASES} values", axis.name)));
            }
            let parsed = values.iter().map(|value| axis.parse(value, self.offered(axis)));
            let parsed: Vec<_> = parsed.collect::<Result<IndexSet<Setting>>>()?.into_iter().collect();
            if filter.0.insert(axis.name.into(), parsed).is_some() {
                return Err(InputError(format!("axis {} is given twice", axis.name)));
            }
        }
        Ok(())
    }

    fn respell_words(&self, typed: &Words) -> Result<Words> {
        let part = |(name, value): (&str, Option<&str>)| {
            let axis = self.axis(name)?;
            let Some(value) = value else { return Ok(axis.name.into()) };
            Ok(format!("{}={}", axis.name, axis.parse(&value.into(), self.offered(axis))?))
        };
        let entry = |(key, phrase): (&String, &String)| {
            Ok((words::parts(key).map(part).collect::<Result<Vec<String>>>()?.join(","), phrase.clone()))
        };
        typed.0.iter().map(entry).collect::<Result<_>>().map(Words)
    }

    pub(crate) fn respell(&self, definition: &mut Definition) -> Result<()> {
        definition.words = self.respell_words(&definition.words)?;
        if definition.custom.is_none() {
            definition.words.add_built_in(&self.axes.iter().map(|axis| axis.name).collect::<Vec<_>>());
            // Workloads share the names of axes, but not all their values.
            let fits =
                |(name, value): (&str, Option<&str>)| value.is_none_or(|value| self.value(name, &value.into()).is_ok());
            definition.words.0.retain(|key, _| words::parts(key).all(fits));
        }
        for (typed, label) in std::mem::take(&mut definition.labels) {
            definition
                .labels
                .insert(self.dimension(&typed).or_else(|error| self.measure(&typed).or(Err(error)))?, label);
        }
        let chosen =
            definition.choose.iter().flat_map(|list| list.split(',')).map(|typed| Ok(self.axis(typed)?.name.into()));
        definition.choose = chosen.collect::<Result<IndexSet<String>>>()?.into_iter().collect();
        // An axis of the user's own that is typed in percent reads so too.
        for (typed, values) in &definition.axes.0 {
            let axis = self.axis(typed)?;
            if definition.custom.is_some() && values.iter().any(|value| value.to_string().ends_with('%')) {
                definition.words.add_share(axis.name);
            }
        }
        if definition.baseline.is_empty() {
            definition.baseline = self.variants[0].name.clone();
        }
        self.respell_variants(definition.variants.iter_mut().chain([&mut definition.baseline]))?;
        self.respell_variants(&mut definition.quick_variants)?;
        definition
            .vary
            .iter_mut()
            .chain(&mut definition.quick_vary)
            .chain([&mut definition.axes, &mut definition.quick, &mut definition.kernel_axes])
            .try_for_each(|filter| self.respell_filter(filter))?;
        for size in &mut definition.sizes {
            *size = self.axis(size)?.name.into();
        }
        if definition.sizes.is_empty() {
            definition.sizes = self.axes.iter().filter(|axis| axis.is_size).map(|axis| axis.name.into()).collect();
        }
        if let Some(proposal) = &mut definition.proposal {
            self.respell_variants(proposal.further.iter_mut().chain([&mut proposal.variant]))?;
            if !proposal.memory.is_empty() {
                self.respell_measure(&mut proposal.memory)?;
            }
            let mut filters =
                proposal.figures.iter_mut().map(|figure| &mut figure.filter).chain([&mut proposal.filter]);
            filters.try_for_each(|filter| self.respell_filter(filter))?;
        }
        for claim in &mut definition.claims {
            if claim.gate && claim.low.or(claim.high).is_none() {
                return Err(InputError(format!("claim `{}` gates, so it needs `low` or `high`", claim.text)));
            }
            self.respell_variants(claim.over.iter_mut().chain([&mut claim.variant]))?;
            self.respell_measure(&mut claim.measure)?;
            self.respell_filter(&mut claim.filter)?;
            let bounds = || claim.low.iter().chain(&claim.high);
            if !bounds().all(|bound| bound.is_finite()) || !bounds().is_sorted() {
                return Err(InputError(format!(
                    "claim `{}` needs finite bounds, with `low` at most `high`",
                    claim.text
                )));
            }
        }
        for index in 0..definition.charts.len() {
            let chart = &mut definition.charts[index];
            let name = if chart.name.is_empty() { format!("chart-{}", index + 1) } else { chart.name.clone() };
            chart.name = file_name("chart name", &name)?;
            chart.respell(self).map_err(|InputError(cause)| InputError(format!("chart `{name}`: {cause}")))?;
            let name = &definition.charts[index].name;
            if definition.charts[..index].iter().any(|earlier| earlier.name == *name) {
                return Err(InputError(format!("two charts are called `{name}`")));
            }
        }
        Ok(())
    }

    /// Every combination of `axes` overridden by `change`.
    pub(crate) fn grid(&self, axes: &Filter, change: &Filter) -> Result<Vec<Case>> {
        let mut cases = vec![Case::default()];
        for axis in &self.axes {
            let values = match change.0.get(axis.name).or(axes.0.get(axis.name)) {
                Some(values) => values.clone(),
                None if axis.is_discovered() => {
                    let swept = &self.discovered[axis.name].swept;
                    if swept.is_empty() {
                        let known = self.offered(axis).iter().take(40).cloned().collect::<Vec<_>>().join(", ");
                        return Err(InputError(format!("choose {0} with --set {0}=NAME. Known: {known}", axis.name)));
                    }
                    swept.iter().cloned().map(Setting::Name).collect()
                }
                None => vec![axis.parse(&Setting::Name(axis.default.into()), &[])?],
            };
            check_case_count(cases.len() * values.len())?;
            cases = Case::each_with(&cases, axis.name, &values);
        }
        Ok(cases)
    }
}

pub(crate) fn check_case_count(cases: usize) -> Result<()> {
    (cases <= MAX_CASES)
        .then_some(())
        .ok_or_else(|| InputError(format!("the sweep has {cases} cases or more; the limit is {MAX_CASES}")))
}
