//! From a definition and the user's flags to checked cells and variants.

use crate::definition::file_name;
use crate::{
    Axis, Cell, Chart, ChartKind, Context, Definition, Entrant, Filter, InputError, Result, Role, Setting, Workload,
    find_named,
};

/// The most cells in one experiment.
const MAX_CELLS: usize = 10_000;

/// What the command line changes in a definition.
#[derive(Clone, Debug, Default)]
pub struct Choices {
    /// Use the definition's `quick` axes.
    pub quick: bool,
    /// Axes and their values, as typed.
    pub set: Filter,
    /// Variants, as typed; empty for the definition's.
    pub variants: Vec<String>,
}

/// An experiment that is ready to run.
pub struct Plan {
    /// With every name and value in its one spelling, and the choices applied.
    pub definition: Definition,
    /// Its workload.
    pub workload: Box<dyn Workload>,
    /// The baseline first.
    pub entrants: Vec<Entrant>,
    /// In the order of the sweep.
    pub cells: Vec<Cell>,
}

/// The names that a workload knows.
struct Names {
    axes: Vec<Axis>,
    discovered: Vec<String>,
    entrants: Vec<Entrant>,
    measures: Vec<&'static str>,
}

impl Names {
    fn axis(&self, typed: &str) -> Result<&Axis> {
        find_named("axis", typed, &self.axes, |axis| axis.name)
    }

    fn entrant(&self, typed: &str) -> Result<&Entrant> {
        find_named("variant", typed, &self.entrants, |entrant| entrant.name)
    }

    fn respell_variants<'a>(&self, names: impl IntoIterator<Item = &'a mut String>) -> Result<()> {
        names.into_iter().try_for_each(|name| self.entrant(name).map(|entrant| *name = entrant.name.into()))
    }

    fn respell_measure(&self, name: &mut String) -> Result<()> {
        *name =
            find_named("measure", if name.is_empty() { "speedup" } else { name }, &self.measures, |measure| measure)?
                .to_string();
        Ok(())
    }

    fn respell_filter(&self, filter: &mut Filter) -> Result<()> {
        for (typed, values) in std::mem::take(&mut filter.0) {
            let axis = self.axis(&typed)?;
            if values.is_empty() || values.len() > MAX_CELLS {
                return Err(InputError(format!("axis {} needs 1 to {MAX_CELLS} values", axis.name)));
            }
            let mut parsed = Vec::new();
            for value in &values {
                let value = axis.parse(value, &self.discovered)?;
                if !parsed.contains(&value) {
                    parsed.push(value);
                }
            }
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
            ChartKind::Stack if chart.parts.is_empty() => "parts",
            _ => "",
        };
        if !missing.is_empty() {
            return Err(InputError(format!("chart `{}` needs `{missing}`", chart.name)));
        }
        for axis in [&mut chart.x, &mut chart.y, &mut chart.series].into_iter().filter(|axis| !axis.is_empty()) {
            *axis = self.axis(axis)?.name.into();
        }
        self.respell_measure(&mut chart.measure)?;
        if !chart.model.is_empty() {
            self.respell_measure(&mut chart.model)?;
        }
        for (whole, mut parts) in std::mem::take(&mut chart.parts) {
            self.respell_variants(parts.values_mut())?;
            chart.parts.insert(self.entrant(&whole)?.name.into(), parts);
        }
        self.respell_variants(&mut chart.variants)?;
        self.respell_filter(&mut chart.filter)
    }

    fn respell(&self, definition: &mut Definition) -> Result<()> {
        if definition.baseline.is_empty() {
            definition.baseline = self.entrants[0].name.into();
        }
        self.respell_variants(definition.variants.iter_mut().chain([&mut definition.baseline]))?;
        definition
            .vary
            .iter_mut()
            .chain([&mut definition.axes, &mut definition.quick])
            .try_for_each(|filter| self.respell_filter(filter))?;
        for claim in &mut definition.claims {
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
    fn grid(&self, axes: &Filter, change: &Filter) -> Result<Vec<Cell>> {
        let mut cells = vec![Cell::default()];
        for axis in &self.axes {
            let values = match change.0.get(axis.name).or(axes.0.get(axis.name)) {
                Some(values) => values.clone(),
                None if axis.is_discovered() => self.discovered.iter().cloned().map(Setting::Name).collect(),
                None => vec![axis.parse(&Setting::Name(axis.default.into()), &[])?],
            };
            check_cell_count(cells.len() * values.len())?;
            let extended = |cell: &Cell, value: &Setting| {
                Cell(cell.0.clone().into_iter().chain([(axis.name.into(), value.clone())]).collect())
            };
            cells = cells.iter().flat_map(|cell| values.iter().map(|value| extended(cell, value))).collect();
        }
        Ok(cells)
    }
}

fn check_cell_count(cells: usize) -> Result<()> {
    (cells <= MAX_CELLS)
        .then_some(())
        .ok_or_else(|| InputError(format!("the sweep has {cells} cells or more; the limit is {MAX_CELLS}")))
}

impl Plan {
    /// Plans a definition over one of the built-in workloads.
    pub fn new(definition: Definition, choices: &Choices, context: &Context) -> Result<Self> {
        if definition.workload.is_empty() {
            return Err(InputError("the key `workload` is missing; `lanebench list` shows the workloads".into()));
        }
        let workload = find_named("workload", &definition.workload, crate::workloads(), |workload| workload.name())?;
        Self::over(workload, definition, choices, context)
    }

    /// Keeps at most `most` cells, spread over those that need no more memory than the median one.
    pub fn keep_cheap_cells(&mut self, most: usize) {
        let memory = |cell: &Cell| self.workload.memory(cell, self.entrants.len());
        let mut sizes: Vec<usize> = self.cells.iter().map(memory).collect();
        sizes.sort_unstable();
        let cheap: Vec<&Cell> = self.cells.iter().filter(|cell| memory(cell) <= sizes[sizes.len() / 2]).collect();
        self.cells = cheap.iter().step_by(cheap.len().div_ceil(most)).map(|&cell| cell.clone()).collect();
    }

    /// Plans a definition over `workload`.
    pub fn over(
        workload: Box<dyn Workload>,
        mut definition: Definition,
        choices: &Choices,
        context: &Context,
    ) -> Result<Self> {
        let measures = ["speedup", "ns_per_item"].iter().chain(workload.metrics()).copied().collect();
        let names = Names {
            axes: workload.axes(),
            discovered: workload.discover(context)?,
            entrants: workload.entrants(),
            measures,
        };
        definition.workload = workload.name().into();
        names.respell(&mut definition)?;

        let (mut set, quick) = (choices.set.clone(), std::mem::take(&mut definition.quick));
        names.respell_filter(&mut set)?;
        for (axis, values) in quick.0.into_iter().filter(|_| choices.quick).chain(set.0) {
            definition.vary.iter_mut().for_each(|change| drop(change.0.shift_remove(&axis)));
            definition.axes.0.insert(axis, values);
        }
        let mut cells = names.grid(&definition.axes, &Filter::default())?;
        // Stating the base value of each varied axis lets a report name cells by what they change.
        for (axis, base) in
            cells[0].0.iter().filter(|(axis, _)| definition.vary.iter().any(|change| change.0.contains_key(*axis)))
        {
            if cells.iter().all(|cell| cell.0[axis] == *base) {
                definition.axes.0.insert(axis.clone(), vec![base.clone()]);
            }
        }
        for change in &definition.vary {
            let fresh: Vec<Cell> =
                names.grid(&definition.axes, change)?.into_iter().filter(|cell| !cells.contains(cell)).collect();
            cells.extend(fresh);
            check_cell_count(cells.len())?;
        }

        if !choices.variants.is_empty() {
            definition.variants = choices.variants.clone();
            names.respell_variants(&mut definition.variants)?;
        }
        let chosen = |name: &str| {
            name != definition.baseline
                && (definition.variants.is_empty() || definition.variants.iter().any(|chosen| chosen == name))
        };
        let baseline = Entrant { role: Role::Baseline, ..names.entrant(&definition.baseline)?.clone() };
        let entrants: Vec<Entrant> = std::iter::once(baseline)
            .chain(names.entrants.iter().filter(|entrant| chosen(entrant.name)).cloned())
            .collect();
        definition.variants = entrants.iter().map(|entrant| entrant.name.into()).collect();
        Ok(Self { definition, workload, entrants, cells })
    }
}
