//! A chart's numbers as a table, and as CSV.

use super::Drawn;
use crate::report::csv;
use crate::report::table::Table;
use crate::text::show_ratio;
use indexmap::IndexSet;
use lanebench_plots::{Body, Figure, Point, Series, Tile, XAxis, format_number};

/// A row's label, after its panel's title if there is one.
fn labelled(panel: &str, label: &str, texts: impl IntoIterator<Item = String>) -> Vec<String> {
    let parts: Vec<&str> = [panel, label].into_iter().filter(|part| !part.is_empty()).collect();
    [parts.join(": ")].into_iter().chain(texts).collect()
}

pub(crate) fn to_table(figure: &Figure) -> Table {
    let (corner, columns, rows): (&str, Vec<String>, Vec<Vec<String>>) = match &figure.body {
        Body::Xy(xy) => {
            let show = |point: &Point| if xy.is_ratio { show_ratio(point.y) } else { format_number(point.y) };
            let columns: Vec<(f64, String)> = match &xy.x_axis {
                XAxis::Names(labels) => (0..).map(f64::from).zip(labels.iter().cloned()).collect(),
                XAxis::Numbers { ticks, .. } => ticks.clone(),
                XAxis::Scatter => vec![(0.0, xy.x_label.clone()), (0.0, xy.y_label.clone())],
            };
            let texts = |series: &Series| -> Vec<String> {
                let at = |(x, _): &(f64, String)| series.points.iter().find(|point| series.is_level || point.x == *x);
                match xy.x_axis {
                    XAxis::Scatter => {
                        series.points.iter().flat_map(|point| [format_number(point.x), show(point)]).collect()
                    }
                    _ => columns.iter().map(|column| at(column).map(show).unwrap_or_default()).collect(),
                }
            };
            let rows = xy.panels.iter().flat_map(|panel| {
                panel.series.iter().map(|series| labelled(&panel.title, &series.label, texts(series)))
            });
            let corner = if matches!(xy.x_axis, XAxis::Scatter) { "" } else { &xy.x_label };
            (corner, columns.iter().map(|(_, label)| label.clone()).collect(), rows.collect())
        }
        Body::Grid(grid) => {
            let text = |tile: &Option<Tile>| tile.as_ref().map(|tile| tile.lines.join(", ")).unwrap_or_default();
            let rows = grid.panels.iter().flat_map(|panel| {
                grid.rows
                    .iter()
                    .zip(&panel.tiles)
                    .map(|(label, tiles)| labelled(&panel.title, label, tiles.iter().map(text)))
            });
            (&grid.y_label, grid.columns.clone(), rows.collect())
        }
        Body::Intervals(intervals) => (
            "",
            vec![intervals.x_label.clone()],
            intervals.rows.iter().map(|row| vec![row.label.clone(), row.text.clone()]).collect(),
        ),
        Body::Stack(stack) => {
            let rows =
                stack.bars.iter().map(|(label, values)| labelled("", label, values.iter().copied().map(format_number)));
            (&stack.x_label, stack.parts.clone(), rows.collect())
        }
    };
    Table::new(&figure.title, labelled("", corner, columns), rows)
}

/// A row for each plotted point: its place, then its value and its interval.
pub(crate) fn to_csv(drawn: &Drawn<'_>) -> anyhow::Result<String> {
    let names: IndexSet<&String> = drawn.points.iter().flat_map(|point| point.place.keys()).collect();
    let mut writer = ::csv::Writer::from_writer(Vec::new());
    writer.write_record(names.iter().map(|name| &name[..]).chain(["value", "low", "high"]).map(csv::text))?;
    for point in &drawn.points {
        let place = names
            .iter()
            .map(|name| point.place.get(*name).and_then(Option::as_ref).map(csv::setting).unwrap_or_default());
        let estimate = point.estimate;
        writer.write_record(place.chain([estimate.value, estimate.low, estimate.high].map(Some).map(csv::number)))?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}
