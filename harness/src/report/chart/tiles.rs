//! Heat maps, and maps of winners.

use super::dataset::Observation;
use super::styles;
use super::view::{Key, View, evenly};
use crate::judge::answer::{Choice, Contest, Ranking};
use crate::judge::labels::varying;
use crate::judge::stats::Estimate;
use crate::judge::verdict::MUST_RULE_OUT;
use crate::judge::{SPEEDUP, THROUGHPUT};
use crate::record::{CaseRecord, Record};
use crate::report::choices::grouped_by_kernel;
use crate::text::{show_percent, show_ratio};
use indexmap::{IndexMap, IndexSet};
use lanebench_experiments::{Case, MACHINE, Setting, VARIANT};
use lanebench_plots::{Body, Fill, Grid, GridPanel, Style, Tile, format_number};

const MOST_COLUMNS: usize = 64;
const MOST_ROWS: usize = 40;
/// The most names in a tile where several tie.
const MOST_NAMES: usize = 3;

/// Where a tile stands, by dimension.
type Place<'p> = [(&'p [String], &'p Key); 3];

/// How a heat map turns values into colours.
enum Shading {
    /// A ratio: grey at 1, and full at this factor to either side. `true` if more is better.
    Ratio(f64, bool),
    /// From grey for the worst value to blue for the best.
    Range { worst: f64, best: f64 },
}

impl Shading {
    fn fill(&self, value: f64) -> Fill {
        let log = |value: f64| value.max(f64::MIN_POSITIVE).ln();
        Fill::Shade(match *self {
            Self::Ratio(full, more_is_better) => log(value) / log(full) * if more_is_better { 1.0 } else { -1.0 },
            Self::Range { worst, best } if worst == best => 0.0,
            Self::Range { worst, best } if worst.min(best) <= 0.0 => (value - worst) / (best - worst),
            Self::Range { worst, best } => (log(value) - log(worst)) / (log(best) - log(worst)),
        })
    }

    fn key(&self) -> Vec<(Fill, String)> {
        match *self {
            Self::Ratio(full, _) => [-1.0, -0.5, 0.0, 0.5, 1.0]
                .map(|power| full.powf(power))
                .map(|at| (self.fill(at), show_ratio(at)))
                .into(),
            Self::Range { worst, best } => {
                [best, (worst * best).abs().sqrt(), worst].map(|at| (self.fill(at), format_number(at))).into()
            }
        }
    }
}

impl<'a> View<'_, 'a> {
    fn is_ratio(&self) -> bool {
        self.chart.measure == SPEEDUP || !self.chart.over.is_empty()
    }

    fn shading(&self, values: impl Iterator<Item = f64> + Clone) -> Shading {
        let more_is_better = [SPEEDUP, THROUGHPUT].contains(&&self.chart.measure[..]);
        let [least, most] = [f64::min, f64::max].map(|pick| values.clone().reduce(pick).unwrap_or(1.0));
        match (self.is_ratio(), more_is_better) {
            (true, _) => Shading::Ratio(
                [1.5, 2.0, 4.0].into_iter().find(|&full| most.max(1.0 / least) <= full).unwrap_or(8.0),
                more_is_better,
            ),
            (false, true) => Shading::Range { worst: least, best: most },
            (false, false) => Shading::Range { worst: most, best: least },
        }
    }

    /// A ratio has a colour only if its interval excludes 1, and a question mark only if it holds 1 and is wide.
    fn heat_tile(&self, estimate: Estimate, shading: &Shading) -> Tile {
        let is_vague =
            estimate.high.max(1.0 / estimate.low).ln() > MUST_RULE_OUT * self.data.records[0].tolerance.ln_1p();
        let (text, fill) = match (self.is_ratio(), estimate.holds(1.0)) {
            (false, _) => (format_number(estimate.value), shading.fill(estimate.value)),
            (true, false) => (show_ratio(estimate.value), shading.fill(estimate.value)),
            (true, true) if is_vague => (show_ratio(estimate.value) + "?", Fill::Unclear),
            (true, true) => (show_ratio(estimate.value), Fill::Shade(0.0)),
        };
        Tile { short: text.replace('x', ""), lines: vec![text], fill }
    }

    /// Lays out a cell for each column, row and panel that has observations.
    fn cells<T>(
        &self,
        [across, down]: [&[String]; 2],
        cell: impl Fn(&[Observation<'a>], &Place<'_>) -> Option<T>,
    ) -> Cells<T> {
        let keys = |dimensions: &[String], most: usize, what: &str| {
            let groups = self.grouped(&self.observations, dimensions);
            if groups.len() > most {
                self.omissions.borrow_mut().insert(format!("{most} of {} {what}", groups.len()));
            }
            evenly(groups.into_keys(), most)
        };
        let (columns, rows) = (keys(across, MOST_COLUMNS, "columns"), keys(down, MOST_ROWS, "rows"));
        let panel = |(facet, members): (Key, Vec<Observation<'a>>)| {
            let groups = self.grouped(&members, &[across, down].concat());
            let at = |column: &Key, row: &Key| {
                cell(
                    groups.get(&[&column[..], row].concat())?,
                    &[(across, column), (down, row), (&self.facets, &facet)],
                )
            };
            (
                self.name(&self.facets, &facet),
                rows.iter().map(|row| columns.iter().map(|column| at(column, row)).collect()).collect(),
            )
        };
        Cells { panels: self.panels().into_iter().map(panel).collect(), columns, rows }
    }

    fn grid<T>(
        &self,
        cells: Cells<T>,
        [across, down]: [&[String]; 2],
        key: Vec<(Fill, String)>,
        tile: impl Fn(T) -> Tile,
    ) -> Grid {
        let label = |dimensions: &[String], key: &Key| match (dimensions, &key[..]) {
            ([only], [Some(value)]) => self.data.show(only, value),
            _ => self.name(dimensions, key),
        };
        let title = |dimensions: &[String]| match dimensions {
            [only] if ![VARIANT, MACHINE].contains(&&only[..]) => self.data.label(only),
            _ => String::new(),
        };
        let panel = |(title, rows): (String, Vec<Vec<Option<T>>>)| GridPanel {
            title,
            tiles: rows.into_iter().map(|row| row.into_iter().map(|cell| cell.map(&tile)).collect()).collect(),
        };
        Grid {
            x_label: title(across),
            y_label: title(down),
            has_numeric_columns: cells.columns.iter().all(|key| matches!(key[..], [Some(Setting::Number(_))])),
            columns: cells.columns.iter().map(|key| label(across, key)).collect(),
            rows: cells.rows.iter().map(|key| label(down, key)).collect(),
            key,
            panels: cells.panels.into_iter().map(panel).collect(),
        }
    }

    /// `Err` stands for a wrong result.
    fn heat_grid(&self, dimensions: [&[String]; 2]) -> (Grid, String) {
        let cells = self.cells(dimensions, |members, place| {
            match members.iter().any(|each| each.case.results[each.variant].is_wrong()) {
                true => Some(Err(())),
                false => self.plot(members, &self.chart.measure, place).map(Ok),
            }
        });
        let shading = self.shading(self.plotted.borrow().iter().map(|point| point.estimate.value));
        let wrong = || Tile { lines: vec!["wrong".into()], short: "!".into(), fill: Fill::Unclear };
        let grid = self.grid(cells, dimensions, shading.key(), |cell| {
            cell.map_or_else(|()| wrong(), |mean| self.heat_tile(mean, &shading))
        });
        let tiles = || grid.panels.iter().flat_map(|panel| &panel.tiles).flatten().flatten();
        let doubt = if tiles().any(|tile| tile.short.ends_with('?')) { "; ? is too noisy to tell from 1x" } else { "" };
        let lead = format!("{}{doubt}", self.data.measure_label(&self.chart.measure, &self.chart.over));
        (grid, lead)
    }

    /// `x` and `y`, with no room for the variants that lack them.
    fn plane(&mut self) -> [Vec<String>; 2] {
        let [x, y] = [&self.chart.x, &self.chart.y]
            .map(|name| Vec::from_iter(Some(name.clone()).filter(|name| !name.is_empty())));
        let data = self.data;
        self.observations.retain(|&each| x.iter().chain(&y).all(|name| data.get(each, name).is_some()));
        [x, y]
    }

    /// The body, and the first words of the subtitle.
    pub(super) fn heat(&mut self) -> (Body, String) {
        if self.chart.x.is_empty() {
            return self.cases_by_variants();
        }
        let [x, mut y] = self.plane();
        if y.is_empty() {
            y = vec![VARIANT.into()];
        } else if !self.chart.variants.is_empty() && self.chart.dimensions().all(|name| name != VARIANT) {
            // The list is in order of preference, such as from the widest instruction set down.
            let mut firsts = IndexMap::new();
            let data = self.data;
            self.observations.retain(|&each| {
                *firsts.entry(each.record).or_insert(data.get(each, VARIANT)) == data.get(each, VARIANT)
            });
        }
        self.chart.y.clone_from(&y[0]);
        self.place_dimensions(false);
        let (grid, lead) = self.heat_grid([&x, &y]);
        (Body::Grid(grid), lead)
    }

    /// A row for each case, and a column for each variant.
    fn cases_by_variants(&mut self) -> (Body, String) {
        self.facets = self.chart.facet.clone();
        let (mut across, down): (Vec<String>, Vec<String>) = self
            .unplaced()
            .into_iter()
            .partition(|name| name == VARIANT || name == MACHINE || self.data.is_param(name));
        if across.is_empty() {
            across.push(VARIANT.into());
        }
        self.series = [&across[..], &down].concat();
        let (mut grid, lead) = self.heat_grid([&across, &down]);
        // A sweep that changes one thing at a time names each case by that change.
        let record = self.data.records[0];
        let base = record.cases.first().filter(|_| !record.definition.vary.is_empty() && down.len() > 1);
        let rows = evenly(self.grouped(&self.observations, &down).into_values(), MOST_ROWS);
        for (label, members) in grid.rows.iter_mut().zip(rows).filter(|_| down.len() != 1) {
            let axes = &members[0].case.axes;
            let differs = |axis: &&String| base.is_none_or(|base| base.axes.0.get(*axis) != axes.0.get(*axis));
            let phrases = record.definition.words.phrases(axes, down.iter().filter(differs));
            *label = if phrases.is_empty() { "the base case".into() } else { phrases.join(", ") };
        }
        (Body::Grid(grid), lead)
    }

    /// The leaders of one tile, and how far the best is ahead of the first choice that does not tie.
    fn leaders(&self, members: &[Observation<'a>], tiles: usize, place: &Place<'_>) -> Option<Leaders> {
        let record = self.record(members[0]);
        let cases: IndexMap<usize, &CaseRecord> = members.iter().map(|each| (each.case.index, each.case)).collect();
        let variants: IndexSet<usize> = members.iter().map(|each| each.variant).collect();
        let contests =
            Contest::all(record, &Vec::from_iter(cases.into_values()), &self.series, &Vec::from_iter(variants));
        let ranking = Ranking::new(record, &contests, (0..contests.len()).collect(), tiles)?;
        let choices: Vec<&Choice> = ranking.standings.iter().map(|standing| &standing.choice).collect();
        let names = leader_names(record, &ranking, &choices);
        let margin = ranking.runner_up().map(|next| next.lag);
        let best = ranking.best();
        let is_best = |each: &&Observation<'_>| {
            each.variant == best.variant && best.axes.0.iter().all(|(axis, value)| each.case.axes.0[axis] == *value)
        };
        let leaders =
            vec![Some(Setting::Name(names.iter().map(|(name, _)| &name[..]).collect::<Vec<_>>().join(" = ")))];
        let winner =
            [self.series.first().filter(|_| !self.chart.series.is_empty()).map_or(VARIANT, |name| name).to_string()];
        let over: Vec<String> =
            ranking.next_variant().map(|next| record.variants[next].name.clone()).into_iter().collect();
        let place = [place[0], place[1], (&winner, &leaders), place[2]];
        let of_best: Vec<_> = members.iter().filter(is_best).copied().collect();
        self.note(&of_best, margin.unwrap_or(Estimate::exact(1.0)), SPEEDUP, &over, &place);
        Some(Leaders { names, margin })
    }

    pub(super) fn winner(&mut self) -> (Body, String) {
        let [x, y] = self.plane();
        self.place_dimensions(true);
        let tiles = self.grouped(&self.observations, &[&x[..], &y, &self.facets].concat()).len();
        let cells = self.cells([&x, &y], |members, place| self.leaders(members, tiles, place));
        let mut names: IndexSet<(String, bool)> = cells
            .panels
            .iter()
            .flat_map(|(_, rows)| rows)
            .flatten()
            .flatten()
            .flat_map(|cell| cell.names.clone())
            .collect();
        names.sort_by_key(|(_, is_whole)| !is_whole);
        let mut styles: IndexMap<String, Style> = IndexMap::new();
        for (name, is_whole) in names {
            let is_free = |style: &Style| styles.values().all(|taken| taken.colour != style.colour);
            let spare =
                || (0..=styles.len()).map(Style::numbered).find(is_free).unwrap_or(Style::numbered(styles.len()));
            let style = if is_whole { styles::of_variant(&self.data.records, &name) } else { spare() };
            styles.insert(name, style);
        }
        let tile = |Leaders { names, margin }: Leaders| {
            let margin = margin.map(|lead| format!("+{}", show_percent(lead.value - 1.0)));
            let mut lines: Vec<String> = names.iter().map(|(name, _)| name.clone()).collect();
            if let [(only, _)] = &names[..] {
                lines.extend(margin.clone());
                return Tile { lines, short: margin.unwrap_or_default(), fill: Fill::Winner(styles[only]) };
            } else if lines.len() > MOST_NAMES {
                lines = vec![lines[0].clone(), format!("and {} more", lines.len() - 1)];
            }
            lines[0].insert_str(0, "tie: ");
            Tile { lines, short: "tie".into(), fill: Fill::Tie(names.iter().map(|(name, _)| styles[name]).collect()) }
        };
        let mut key: Vec<(Fill, String)> =
            styles.iter().map(|(name, style)| (Fill::Winner(*style), name.clone())).collect();
        let has_tie =
            cells.panels.iter().flat_map(|(_, rows)| rows).flatten().flatten().any(|cell| cell.names.len() > 1);
        key.extend(has_tie.then(|| (Fill::Tie(Vec::new()), "a tie".into())));
        let grid = self.grid(cells, [&x, &y], key, tile);
        (Body::Grid(grid), "each cell has the winner's lead over the next choice".into())
    }
}

struct Cells<T> {
    columns: Vec<Key>,
    rows: Vec<Key>,
    /// Each panel's title, and its rows.
    panels: Vec<(String, Vec<Vec<Option<T>>>)>,
}

struct Leaders {
    /// Each with whether it is a variant's name and no more.
    names: Vec<(String, bool)>,
    margin: Option<Estimate>,
}

/// A kernel that leads with all its settings goes by its name alone.
fn leader_names(record: &Record, ranking: &Ranking, choices: &[&Choice]) -> Vec<(String, bool)> {
    let all: Vec<Case> = choices.iter().map(|choice| choice.settings(record)).collect();
    let differing = varying(all.iter().filter(|case| !case.0.is_empty()));
    let mut names = Vec::new();
    for (stem, settings) in grouped_by_kernel(record, ranking.leaders(), choices) {
        let name = |case: &Case| {
            let parts = case
                .0
                .iter()
                .filter(|(name, _)| differing.contains(name))
                .map(|(name, value)| format!("{name}={value}"));
            ([stem.to_string()].into_iter().chain(parts).collect::<Vec<_>>().join(" "), false)
        };
        names.extend(if settings.is_empty() { vec![(stem.into(), true)] } else { settings.iter().map(name).collect() });
    }
    names
}
