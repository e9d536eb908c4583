//! Checks each name and value of a definition against its workload, and gives it its one spelling.

use crate::definition::names::file_name;
use crate::definition::words::{self, Words};
use crate::{
    Axis, Case, Chart, ChartKind, Definition, Discovered, Filter, InputError, Result, Setting, Variant, find_named,
};
use indexmap::{IndexMap, IndexSet};

/// The most cases in one experiment.
const MAX_CASES: usize = 10_000;

/// The names that a workload knows.
pub(crate) struct Names {
    pub(crate) axes: Vec<Axis>,
    /// By axis.
    pub(crate) discovered: IndexMap<&'static str, Discovered>,
    pub(crate) variants: Vec<Variant>,
    pub(crate) measures: Vec<String>,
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
        *name =
            find_named("measure", if name.is_empty() { "speedup" } else { name }, &self.measures, |measure| measure)?
                .to_string();
        Ok(())
    }

    pub(crate) fn respell_filter(&self, filter: &mut Filter) -> Result<()> {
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

    fn respell_chart(&self, chart: &mut Chart, number: usize) -> Result<()> {
        chart.name = file_name(
            "chart name",
            &if chart.name.is_empty() { format!("chart-{number}") } else { chart.name.clone() },
        )?;
        let missing = match chart.kind {
            ChartKind::Lines | ChartKind::Winner if chart.x.is_empty() => "x",
            ChartKind::Heat if chart.x.is_empty() && !chart.y.is_empty() => "x",
            ChartKind::Winner if chart.y.is_empty() => "y",
            ChartKind::Stack if chart.parts.is_empty() && chart.rest.is_empty() => "parts",
            _ => "",
        };
        if !missing.is_empty() {
            return Err(InputError(format!("chart `{}` needs `{missing}`", chart.name)));
        }
        for axis in [&mut chart.x, &mut chart.y, &mut chart.series].into_iter().filter(|axis| !axis.is_empty()) {
            *axis = self.axis(axis)?.name.into();
        }
        self.respell_measure(&mut chart.measure)?;
        for measure in [&mut chart.model, &mut chart.footprint].into_iter().filter(|measure| !measure.is_empty()) {
            self.respell_measure(measure)?;
        }
        for (whole, mut parts) in std::mem::take(&mut chart.parts) {
            self.respell_variants(parts.values_mut())?;
            chart.parts.insert(self.variant(&whole)?.name.clone(), parts);
        }
        self.respell_variants(&mut chart.variants)?;
        self.respell_filter(&mut chart.filter)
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
        }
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
            .chain([&mut definition.axes, &mut definition.quick])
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
            self.respell_chart(&mut definition.charts[index], index + 1)?;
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
            let extended = |case: &Case, value: &Setting| {
                Case(case.0.clone().into_iter().chain([(axis.name.into(), value.clone())]).collect())
            };
            cases = cases.iter().flat_map(|case| values.iter().map(|value| extended(case, value))).collect();
        }
        Ok(cases)
    }
}

pub(crate) fn check_case_count(cases: usize) -> Result<()> {
    (cases <= MAX_CASES)
        .then_some(())
        .ok_or_else(|| InputError(format!("the sweep has {cases} cases or more; the limit is {MAX_CASES}")))
}
