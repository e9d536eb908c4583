//! The keys of `[[charts]]` as the flags of `lanebench plot`, which are also the arguments of a note's marker.

use super::{Dataset, Drawn, defaults, draw, draw_own, of_experiment};
use anyhow::{Context, Result, anyhow};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{CommandFactory, FromArgMatches, Parser};
use lanebench_experiments::{Chart, ChartKind, XScale, find_named, parse_values};

#[derive(Clone, Default, PartialEq, Parser)]
pub(crate) struct ChartWords {
    /// Start from the experiment's own chart of this name; the other flags change it
    #[arg(long, value_name = "NAME")]
    pub(crate) chart: Option<String>,
    /// What stands across: an axis, a parameter, `variant` or `machine`
    #[arg(long, value_name = "NAME")]
    x: Option<String>,
    /// What stands down, in a heat map or a map of winners
    #[arg(long, value_name = "NAME")]
    y: Option<String>,
    /// A line for each of its values; in a map of winners, the values that compete
    #[arg(long, value_name = "NAME")]
    series: Option<String>,
    /// A panel for each of its values
    #[arg(long, value_name = "NAME,NAME")]
    facet: Vec<String>,
    /// The kind of chart [default: lines]
    #[arg(long, ignore_case = true, value_parser = PossibleValuesParser::new(ChartKind::ALL.map(|(_, name)| name))
        .try_map(|typed| find_named("kind", &typed, ChartKind::ALL, |(_, name)| name).map(|(kind, _)| kind)))]
    kind: Option<ChartKind>,
    /// speedup, ns_per_item, cycles_per_item, bytes_per_second, or a metric [default: speedup]
    #[arg(long, value_name = "NAME")]
    measure: Option<String>,
    /// Show only these
    #[arg(long, value_name = "A,B", allow_hyphen_values = true)]
    variants: Vec<String>,
    /// Divide by this variant, or by the fastest of several, instead of by the baseline
    #[arg(long, value_name = "VARIANT", allow_hyphen_values = true)]
    over: Vec<String>,
    /// Show only the cases that have one of these values
    #[arg(long = "where", value_name = "AXIS=V1,V2")]
    filter: Vec<String>,
    /// The heading
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    title: Option<String>,
    /// In pixels, such as 420x300 for a column of a paper [default: 900 wide]
    #[arg(long, value_name = "WxH")]
    size: Option<String>,
    /// How numbers are spaced across [default: whichever spreads them better]
    #[arg(long, ignore_case = true, value_parser = PossibleValuesParser::new(["linear", "log"])
        .map(|typed| if typed.eq_ignore_ascii_case("log") { XScale::Log } else { XScale::Linear }))]
    scale: Option<XScale>,
    /// Give the measure a logarithmic scale
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    log: Option<bool>,
    /// A metric to draw dashed, as a prediction of the measure
    #[arg(long, value_name = "METRIC")]
    model: Option<String>,
    /// Mark where the baseline's table fills each cache
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    caches: Option<bool>,
    /// The metric in bytes that --caches goes by
    #[arg(long, value_name = "METRIC")]
    footprint: Option<String>,
    /// In a stack, the name of the time that no step accounts for
    #[arg(long, value_name = "TEXT")]
    rest: Option<String>,
}

impl ChartWords {
    /// From a marker's arguments: `KEY=VALUE` or `--KEY VALUE`. `AXIS=V1,V2` stands for `where=AXIS=V1,V2`, as it does in
    /// a figure's marker. Returns the words that are neither, too.
    pub(crate) fn from_marker(arguments: &[String]) -> Result<(Self, Vec<&String>)> {
        let command = Self::command().no_binary_name(true).disable_help_flag(true);
        let flag = |key: &str| {
            command.get_arguments().find(|flag| flag.get_long().is_some_and(|long| long.eq_ignore_ascii_case(key)))
        };
        let (mut flags, mut others) = (Vec::new(), Vec::new());
        let mut words = arguments.iter();
        while let Some(word) = words.next() {
            let bare = word.trim_start_matches("--");
            let (key, value) = bare.split_once('=').map_or((bare, None), |(key, value)| (key, Some(value)));
            let unquoted = |value: &str| value.replace('"', "");
            match (flag(key), value) {
                (Some(_), Some(value)) => flags.push(format!("--{}={}", key.to_lowercase(), unquoted(value))),
                (Some(flag), None) if flag.is_require_equals_set() => flags.push(format!("--{}", key.to_lowercase())),
                (_, None) if bare != word => flags.extend([word.clone()].into_iter().chain(words.next().cloned())),
                (None, Some(_)) => flags.push(format!("--where={}", unquoted(bare))),
                _ => others.push(word),
            }
        }
        let first_line = |error: clap::Error| {
            anyhow!("{}", error.to_string().lines().next().unwrap_or_default().trim_start_matches("error: "))
        };
        Ok((
            Self::from_arg_matches(&command.clone().try_get_matches_from(flags).map_err(first_line)?)
                .map_err(first_line)?,
            others,
        ))
    }

    /// Whether it only names one of the experiment's own charts, or says nothing.
    pub(crate) fn changes_nothing(&self) -> bool {
        *self == Self { chart: self.chart.clone(), ..Self::default() }
    }

    fn apply(&self, mut chart: Chart) -> Result<Chart> {
        let texts = [
            (&mut chart.x, &self.x),
            (&mut chart.y, &self.y),
            (&mut chart.series, &self.series),
            (&mut chart.measure, &self.measure),
            (&mut chart.title, &self.title),
            (&mut chart.size, &self.size),
            (&mut chart.model, &self.model),
            (&mut chart.footprint, &self.footprint),
            (&mut chart.rest, &self.rest),
        ];
        texts.into_iter().for_each(|(key, given)| given.iter().for_each(|given| key.clone_from(given)));
        let lists =
            [(&mut chart.facet, &self.facet), (&mut chart.variants, &self.variants), (&mut chart.over, &self.over)];
        lists.into_iter().filter(|(_, given)| !given.is_empty()).for_each(|(key, given)| key.clone_from(given));
        chart.kind = self.kind.unwrap_or(chart.kind);
        chart.scale = self.scale.or(chart.scale);
        [chart.log, chart.caches] = [self.log.unwrap_or(chart.log), self.caches.unwrap_or(chart.caches)];
        let mut given = indexmap::IndexSet::new();
        for term in &self.filter {
            let (axis, values) =
                term.split_once('=').with_context(|| format!("`where` needs AXIS=V1,V2, not `{term}`"))?;
            anyhow::ensure!(given.insert(axis), "`where` gives {axis} twice; list its values once, with commas");
            chart.filter.0.insert(axis.into(), parse_values(values)?);
        }
        Ok(chart)
    }

    /// The chart that the words describe. If they place nothing, it starts from the default chart of the sweep's axes.
    pub(crate) fn draw<'a>(&self, data: &Dataset<'a>) -> Result<Drawn<'a>> {
        let places_nothing = self.kind.is_none()
            && [&self.x, &self.y, &self.series].iter().all(|name| name.is_none())
            && self.facet.is_empty();
        let base = match &self.chart {
            Some(name) => {
                find_named(
                    "chart",
                    name,
                    // Of two with one name the later counts, which is the experiment's.
                    defaults(data)
                        .into_iter()
                        .chain(of_experiment(data))
                        .map(|chart| (chart.name.clone(), chart))
                        .collect::<indexmap::IndexMap<_, _>>(),
                    |(name, _)| name,
                )?
                .1
            }
            None if places_nothing => defaults(data).swap_remove(0),
            None => Chart::default(),
        };
        if self.chart.is_some() && self.changes_nothing() {
            return draw_own(data, &base)
                .with_context(|| format!("the record has no data for the chart `{}`", base.name));
        }
        // The flags of the run may have left out some of what the experiment's own chart names.
        let mut base = base;
        base.variants.retain(|name| {
            data.records.iter().any(|record| record.variants.iter().any(|variant| variant.stem() == name))
        });
        base.filter.0.retain(|axis, values| {
            values.retain(|value| lanebench_experiments::Vocabulary::value(data, axis, value).is_ok());
            !values.is_empty()
        });
        let mut chart = self.apply(base)?;
        chart.respell(data)?;
        draw(data, &chart)
    }
}
