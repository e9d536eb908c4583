//! A chart's numbers as a table.

use super::table::Table;
use crate::text::show_ratio;
use lanebench_plots::{Body, Figure, Point, Series, Tile, XAxis, format_number};

pub(crate) fn to_table(figure: &Figure) -> Table {
    let labelled = |label: &String, texts: Vec<String>| [vec![label.clone()], texts].concat();
    let (corner, columns, rows): (&String, Vec<String>, Vec<Vec<String>>) = match &figure.body {
        Body::Xy(xy) => {
            let show = |point: &Point| if xy.is_ratio { show_ratio(point.y) } else { format_number(point.y) };
            let along = |series: &Series, places: &[f64]| {
                places
                    .iter()
                    .map(|x| series.points.iter().find(|point| point.x == *x).map(show).unwrap_or_default())
                    .collect()
            };
            let rows = |texts: &dyn Fn(&Series) -> Vec<String>| {
                xy.series.iter().map(|series| labelled(&series.label, texts(series))).collect()
            };
            match &xy.x_axis {
                XAxis::Steps(labels) => (
                    &xy.x_label,
                    labels.clone(),
                    rows(&|series| along(series, &(0..labels.len()).map(|step| step as f64).collect::<Vec<_>>())),
                ),
                XAxis::Log(ticks) => (
                    &xy.x_label,
                    ticks.iter().copied().map(format_number).collect(),
                    rows(&|series| along(series, ticks)),
                ),
                XAxis::Scatter => (
                    &String::new(),
                    vec![xy.x_label.clone(), xy.y_label.clone()],
                    rows(&|series| {
                        series.points.iter().flat_map(|point| [format_number(point.x), show(point)]).collect()
                    }),
                ),
            }
        }
        Body::Grid(grid) => {
            let texts = |tiles: &[Option<Tile>]| {
                tiles.iter().map(|tile| tile.as_ref().map(|tile| tile.lines.join(" ")).unwrap_or_default()).collect()
            };
            (
                &grid.y_label,
                grid.columns.clone(),
                grid.rows.iter().map(|(label, tiles)| labelled(label, texts(tiles))).collect(),
            )
        }
        Body::Intervals(intervals) => (
            &String::new(),
            vec![intervals.x_label.clone()],
            intervals.rows.iter().map(|row| vec![row.label.clone(), row.text.clone()]).collect(),
        ),
        Body::Stack(stack) => (
            &stack.x_label,
            stack.parts.clone(),
            stack
                .bars
                .iter()
                .map(|(label, values)| labelled(label, values.iter().copied().map(format_number).collect()))
                .collect(),
        ),
    };
    Table::new(&figure.title, labelled(corner, columns), rows)
}
