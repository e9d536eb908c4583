//! divan, through its flags and the tree that it prints.

use super::units::{self, nanoseconds_in};
use super::{
    Attempt, Driver, Framework, Kind, Listing, Numbering, Pace, Runner, Session, Turn, Turns, Wanted, batches,
};
use crate::judge::stats::average;
use crate::process::Usage;
use anyhow::Result;

pub(super) const FRAMEWORK: Framework = Framework { marks: &["DIVAN_"], driver: |runner| Ok(Box::new(Divan(runner))) };

/// The samples of a short turn, and of an ordinary run.
const SHORT_SAMPLES: f64 = 5.0;
const ORDINARY_SAMPLES: f64 = 20.0;
/// Two are the fewest from which a slow first call can be left out.
const FEWEST_SAMPLES: f64 = 2.0;
/// A sample of a benchmark that does nothing must still end.
const MOST_ITERATIONS: f64 = 1e8;

struct Divan<'a>(Runner<'a>);

/// One line of figures, in nanoseconds.
#[derive(Debug, PartialEq)]
struct Row {
    path: String,
    slowest: f64,
    median: f64,
    mean: f64,
    samples: f64,
    iterations: f64,
    work: Option<(f64, String)>,
}

/// The figure at the end of a column, which in the first follows the name.
fn quantity(column: &str) -> Option<(f64, &str)> {
    let mut words = column.rsplit(' ');
    let (unit, number) = words.next().zip(words.next())?;
    Some((units::number(number)?, unit))
}

fn time(column: &str) -> Option<f64> {
    let (number, unit) = quantity(column)?;
    Some(
        number
            * nanoseconds_in(unit)
                .or([("m", 6e10), ("h", 3.6e12)].iter().find(|known| known.0 == unit).map(|known| known.1))?,
    )
}

fn parse(text: &str) -> Vec<Row> {
    let mut path: Vec<&str> = Vec::new();
    let mut rows: Vec<Row> = Vec::new();
    for line in text.lines().filter(|line| !line.contains("(ignored)")) {
        // Each level of the tree is three characters wide.
        let branch = line.split_once("─ ").map(|(branches, rest)| (branches.chars().count() / 3 + 1, rest));
        let columns: Vec<&str> = branch.map_or(line, |(_, rest)| rest).split('│').map(str::trim).collect();
        let [.., first, slowest, median, mean, samples, iterations] = columns[..] else { continue };
        let Some((depth, _)) = branch.or((slowest == "slowest").then_some((0, line))) else {
            // A counter's rate stands under its benchmark's time.
            if let Some((row, (rate, unit))) = rows.last_mut().filter(|row| row.work.is_none()).zip(quantity(median)) {
                row.work = units::read(rate, unit)
                    .and_then(|throughput| Some((row.median / throughput.nanoseconds, throughput.per?)));
            }
            continue;
        };
        let figures =
            || Some([time(slowest)?, time(median)?, time(mean)?, units::number(samples)?, units::number(iterations)?]);
        path.truncate(depth);
        path.push(
            first
                .rsplit_once("  ")
                .filter(|_| figures().is_some() || depth == 0)
                .map_or(first, |(name, _)| name.trim_end()),
        );
        rows.extend(figures().map(|[slowest, median, mean, samples, iterations]| Row {
            path: path.join("::"),
            slowest,
            median,
            mean,
            samples,
            iterations,
            work: None,
        }));
    }
    rows
}

impl Row {
    /// It has no warm-up, so its slowest sample may hold what is built on first use. An ordinary run leaves that out.
    fn turn(&self, pace: Pace, usage: &Usage) -> Turn {
        let others = (self.mean * self.samples - self.slowest) / (self.samples - 1.0);
        // Where that sample is most of the mean, four digits do not give the rest.
        let is_sound = self.slowest < self.samples * self.mean * 0.99;
        let time = match pace {
            Pace::Ordinary(_) if is_sound => others,
            _ if self.samples == FEWEST_SAMPLES => 2.0 * self.median - self.slowest,
            _ => self.median,
        };
        let turn = Turn { work: self.work.clone(), ..Turn::new(time, time * self.iterations, usage) };
        turn.by_the_wall_clock(pace, time * self.iterations / self.samples)
    }
}

impl Divan<'_> {
    /// Its own choice of a sample's size goes by the first call, and uses up any limit on its time. So it is given one.
    fn rows(&self, filter: &[&str], samples: f64, size: f64) -> Result<Attempt<(Vec<Row>, Usage)>> {
        let flags =
            format!("--bench --color never --min-time 0 --max-time 1e6 --sample-count {samples} --sample-size {size}");
        let ended = self.0.run(self.0.with(flags.split(' ')).args(filter))?;
        let text = ended.as_ref().map_or(Ok(String::new()), |ended| ended.stdout.text())?;
        Ok(ended.map(|ended| (parse(&text), ended.usage)))
    }

    fn run(&self, Wanted { id, expected_ns }: &Wanted, pace: Pace) -> Result<Turns> {
        let iterations = expected_ns.map_or(0.0, |expected| pace.nanoseconds() / expected);
        let usual = if matches!(pace, Pace::Short(_)) { SHORT_SAMPLES } else { ORDINARY_SAMPLES };
        let samples = iterations.round().clamp(FEWEST_SAMPLES, usual);
        let size = (iterations / samples).round().clamp(1.0, MOST_ITERATIONS);
        Ok(self.rows(&["--exact", "--", &id.name], samples, size)?.map(|(rows, usage)| {
            // A benchmark with several numbers of threads has a row for each, and gives their geometric mean.
            let has_threads = rows.iter().any(|row| row.path != id.name);
            let its_rows = rows.iter().enumerate().filter(|(place, _)| has_threads || *place == id.repeat);
            let turns: Vec<Turn> = its_rows.map(|(_, row)| row.turn(pace, &usage)).collect();
            let time =
                average(&turns.iter().map(|turn| turn.time.max(f64::MIN_POSITIVE).ln()).collect::<Vec<_>>()).exp();
            turns.into_iter().take(1).map(|first| (id.clone(), Ok(Turn { time, ..first }))).collect()
        }))
    }
}

impl Driver for Divan<'_> {
    fn kind(&self) -> Kind {
        Kind::Paced
    }

    /// `--list` leaves out a benchmark's arguments, except in the form that nextest asks for.
    fn list(&self) -> Result<Attempt<Listing>> {
        let terse = self.0.run(self.0.with(["--list", "--format", "terse"]).env("NEXTEST", "1"))?;
        let text = terse.map_or(Ok(String::new()), |ended| ended.stdout.text())?;
        let names = Numbering::all(text.lines().filter_map(|line| line.strip_suffix(": benchmark")));
        if !names.is_empty() {
            return Ok(Ok(names.into()));
        }
        Ok(self.rows(&[], 1.0, 1.0)?.map(|(rows, _)| {
            let paths = rows.iter().map(|row| row.path.split("::t=").next().unwrap_or_default());
            Numbering::all(paths.collect::<indexmap::IndexSet<_>>()).into()
        }))
    }

    fn open<'s>(&'s self, wanted: Vec<Wanted>, pace: Pace) -> Box<dyn Session + 's> {
        batches(wanted, move |wanted| self.run(&wanted[0], pace))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_tree_gives_paths_medians_and_work() {
        let text = "\
sums          fastest       │ slowest       │ median        │ mean          │ samples │ iters
├─ by size                  │               │               │               │         │
│  ├─ 8       1.5 ns        │ 9 ns          │ 2 ns          │ 3 ns          │ 100     │ 6400
│  │          5 GB/s        │ 1 GB/s        │ 4 GB/s        │ 3 GB/s        │         │
│  ╰─ 64      1 µs          │ 9 µs          │ 1.5 µs        │ 2 µs          │ 100     │ 100
├─ later      (ignored)     │               │               │               │         │
╰─ whole      1 ms          │ 9 ms          │ 2 ms          │ 3 ms          │ 100     │ 100
";
        let rows = super::parse(text);
        let found: Vec<_> =
            rows.iter().map(|row| (&row.path[..], row.median, row.work.as_ref().map(|work| work.0))).collect();
        assert_eq!(
            found,
            [("sums::by size::8", 2.0, Some(8.0)), ("sums::by size::64", 1500.0, None), ("sums::whole", 2e6, None)]
        );
    }
}
