//! `lanebench run`

use super::{IsaLimit, Outcome, print};
use crate::analysis::stats::Verdict;
use crate::machine::digest;
use crate::record::{Measured, Record};
use crate::report::table::printable;
use crate::report::{self, page};
use crate::store::Claimed;
use crate::sweep::{Settings, Sweep, pin_thread};
use anyhow::{Context as _, Result, bail, ensure};
use lanebench_experiments::{
    Axis, Choices, Context, Definition, HEADLINE, Isa, Plan, Role, Setting, find_named, workloads,
};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

const MAX_DEFINITION_BYTES: u64 = 1 << 20;
pub(super) const DEFAULT_THRESHOLD: f64 = 0.02;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Experiments by name or file [default: the headline experiments]
    #[arg(value_name = "NAME|FILE.toml")]
    experiments: Vec<String>,
    /// Fewer cells and rounds
    #[arg(long)]
    quick: bool,
    /// Replace an axis's values; any axis of the workload
    #[arg(long, value_name = "AXIS=V1,V2")]
    set: Vec<String>,
    /// Run these beside the baseline
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    variants: Vec<String>,
    /// The file that parquet-file reads
    #[arg(long, value_name = "FILE.parquet")]
    input: Option<PathBuf>,
    /// Seeds all generated input
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    #[command(flatten)]
    limit: IsaLimit,
    /// Where results go; an earlier one is moved aside
    #[arg(long, value_name = "DIR", default_value = "results")]
    out: PathBuf,
    /// Go on from the cells that an interrupted run finished
    #[arg(long)]
    resume: bool,
    /// Run part I of N, counted from 1; give each its own --out
    #[arg(long, value_name = "I/N", value_parser = parse_shard)]
    shard: Option<(usize, usize)>,
    /// Exit 1 if a candidate is slower than the baseline in any cell
    #[arg(long)]
    gate: bool,
    /// The least difference that is called faster or slower
    #[arg(long, value_name = "FRACTION", default_value_t = DEFAULT_THRESHOLD, value_parser = parse_threshold)]
    threshold: f64,
}

fn parse_shard(text: &str) -> Result<(usize, usize)> {
    let shard = text.split_once('/').and_then(|(part, parts)| part.trim().parse().ok().zip(parts.trim().parse().ok()));
    shard.filter(|(part, parts)| (1..=*parts).contains(part)).context("write I/N with I from 1 to N, such as 2/8")
}

fn parse_threshold(text: &str) -> Result<f64> {
    Axis::real("the threshold", (0.0, 0.5), "", "")
        .parse(&Setting::Name(text.into()), &[])?
        .number()
        .context("not a number")
}

fn is_file(experiment: &str) -> bool {
    experiment.contains(['.', '/', '\\'])
}

pub(super) fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

fn read_definition(experiment: &str) -> Result<Definition> {
    if !is_file(experiment) {
        return Ok(Definition::built_in(experiment)?);
    }
    let (path, mut text) = (Path::new(experiment), String::new());
    let mut read = || {
        let file = std::fs::File::open(path)?;
        ensure!(
            file.metadata()?.len() <= MAX_DEFINITION_BYTES,
            "an experiment file may have at most 1 MiB; a Parquet file goes after --input"
        );
        file.take(MAX_DEFINITION_BYTES).read_to_string(&mut text).context("an experiment file must be UTF-8 text")?;
        Ok(Definition::parse(&text, &path.file_stem().unwrap_or_default().to_string_lossy())?)
    };
    read().with_context(|| format!("cannot use {experiment}"))
}

/// Tells files apart by their size and their footer, without reading them whole.
pub(super) fn identify(path: &Path) -> std::io::Result<String> {
    let (mut file, mut tail) = (std::fs::File::open(path)?, Vec::new());
    let size = file.metadata()?.len();
    file.seek(SeekFrom::Start(size.saturating_sub(1 << 20)))?;
    file.read_to_end(&mut tail)?;
    Ok(format!("{} ({size} bytes, {})", file_name(path), digest(&tail)))
}

fn shell_word(word: &str) -> String {
    let is_plain = word.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_=,.%/".contains(letter));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', "'\\''")) }
}

impl Arguments {
    /// With several experiments, each takes the `--set` and `--variants` that its workload knows.
    fn choices(&self, definition: &Definition, others: &[Definition]) -> Result<Choices> {
        let knows = |definition: &Definition, name: &str| {
            find_named("", &definition.workload, workloads(), |workload| workload.name()).is_ok_and(|workload| {
                let names = workload
                    .axes()
                    .into_iter()
                    .map(|axis| axis.name)
                    .chain(workload.entrants().into_iter().map(|entrant| entrant.name));
                find_named("", name, names, |name| name).is_ok()
            })
        };
        let applies = |name: &str| knows(definition, name) || !others.iter().any(|other| knows(other, name));
        let mut choices = Choices {
            quick: self.quick,
            variants: self.variants.iter().filter(|name| applies(name)).cloned().collect(),
            ..Choices::default()
        };
        for set in &self.set {
            let (axis, values) = set.split_once('=').with_context(|| format!("--set needs AXIS=V1,V2, not `{set}`"))?;
            let values = values.split(',').map(|value| Setting::Name(value.into())).collect();
            ensure!(
                !applies(axis) || choices.set.0.insert(axis.into(), values).is_none(),
                "--set gives the axis {axis} twice; list its values once, with commas"
            );
        }
        Ok(choices)
    }

    /// What repeats this experiment, with files by name alone.
    fn command(&self, experiment: &str, choices: &Choices, input: Option<&Path>) -> String {
        let mut words = vec!["lanebench".into(), "run".into(), file_name(Path::new(experiment))];
        words.extend(self.quick.then(|| "--quick".into()));
        let sets = choices.set.0.iter().map(|(axis, values)| {
            ("--set", Some(format!("{axis}={}", Vec::from_iter(values.iter().map(Setting::to_string)).join(","))))
        });
        let flags = [
            ("--variants", (!choices.variants.is_empty()).then(|| choices.variants.join(","))),
            ("--input", input.map(file_name)),
            ("--max-isa", (self.limit.max_isa < Isa::Avx512).then(|| self.limit.max_isa.name().into())),
            ("--threshold", (self.threshold != DEFAULT_THRESHOLD).then(|| self.threshold.to_string())),
            ("--seed", Some(self.seed.to_string())),
            ("--shard", self.shard.map(|(part, parts)| format!("{part}/{parts}"))),
        ];
        words.extend(sets.chain(flags).filter_map(|(flag, value)| Some([flag.into(), value?])).flatten());
        Vec::from_iter(words.iter().map(|word| shell_word(word))).join(" ")
    }

    fn sweeps(&self) -> Result<Vec<Sweep>> {
        let default = if self.input.is_some() { &["parquet-file"] } else { HEADLINE };
        let names: Vec<&str> = if self.experiments.is_empty() {
            default.into()
        } else {
            self.experiments.iter().map(String::as_str).collect()
        };
        let definitions = names.iter().map(|name| read_definition(name)).collect::<Result<Vec<_>>>()?;
        let context = Context { seed: self.seed, input: self.input.clone(), cores: pin_thread() };
        let settings = Settings {
            context,
            quick: self.quick,
            max_isa: self.limit.max_isa,
            threshold: self.threshold,
            shard: self.shard,
        };
        let mut sweeps: Vec<Sweep> = Vec::new();
        for (name, definition) in names.iter().zip(&definitions) {
            ensure!(
                sweeps.iter().all(|sweep| sweep.header.name() != definition.name),
                "two experiments are called {}",
                definition.name
            );
            let choices = self.choices(definition, &definitions)?;
            let plan = Plan::new(definition.clone(), &choices, &settings.context).with_context(|| name.to_string())?;
            let input = self.input.as_deref().filter(|_| plan.workload.needs_input());
            sweeps.push(Sweep::new(
                plan,
                settings.clone(),
                self.command(name, &choices, input),
                input.map(identify).transpose()?,
            )?);
        }
        if self.input.is_some() && sweeps.iter().all(|sweep| sweep.header.input.is_none()) {
            bail!("none of these experiments reads --input; parquet-file does");
        }
        Ok(sweeps)
    }
}

/// Claims every folder first, so that a conflict stops the run before any timing.
pub(super) fn run_all(sweeps: &[Sweep], out: &Path, resume: bool) -> Result<Vec<Record>> {
    if cfg!(debug_assertions) {
        crate::tell("warning: this is a debug build, and its times mean nothing; use --release");
    }
    let mut claimed = Vec::new();
    for sweep in sweeps {
        let folder = Claimed::new(out, sweep.header.name())?;
        claimed.push((if resume { folder.resumable(&sweep.header)? } else { None }, folder));
    }
    let mut records = Vec::new();
    for (sweep, (resumed, folder)) in sweeps.iter().zip(claimed) {
        let record = sweep.run(folder.journal(&sweep.header, resumed)?)?;
        report::write_files(&record, &folder.folder)?;
        report::write_index(out)?;
        records.push(record);
    }
    Ok(records)
}

/// Tells each wrong result, and with `gate` each slowdown.
pub(super) fn outcome(records: &[Record], gate: bool) -> Outcome {
    let mut outcome = Outcome::Done;
    for (record, cell) in records.iter().flat_map(|record| record.cells.iter().map(move |cell| (record, cell))) {
        for (index, variant) in record.variants.iter().enumerate() {
            let failure = match &cell.results[index] {
                Measured::Wrong { reason } => format!("is wrong: {reason}"),
                _ if gate
                    && variant.role == Role::Candidate
                    && record.verdict(cell, index) == Some(Verdict::Slower) =>
                {
                    "fails the gate: it is slower".into()
                }
                _ => continue,
            };
            crate::tell(&format!("{}, {}: {} {failure}", record.name(), record.cell_label(cell), variant.name));
            outcome = Outcome::Failed;
        }
    }
    outcome
}

fn print_results(records: &[Record], out: &Path) -> std::io::Result<()> {
    for record in records {
        print(format!("== {} ==\n{}\n", record.name(), printable(&page::verdict(record).join(" "))))?;
        let tables = [
            page::variants_table(record),
            page::claims_table(record, &record.definition.claims),
            page::notes_table(record),
        ];
        tables.iter().filter(|table| !table.rows.is_empty()).try_for_each(print)?;
    }
    print(format!("Charts and all cells: {}", out.join("index.html").display()))
}

pub(crate) fn execute(arguments: &Arguments) -> Result<Outcome> {
    let records = run_all(&arguments.sweeps()?, &arguments.out, arguments.resume)?;
    // The results are on disk, and a closed pipe must not hide a failure.
    let _ = print_results(&records, &arguments.out);
    Ok(outcome(&records, arguments.gate))
}

#[cfg(test)]
mod tests {
    use super::*;
    use lanebench_experiments::{Cell, Contestant, Entrant, Refusal, Trial, Workload};
    use std::hint::black_box;

    /// Sums of 1 to 1,000, checked against the closed form.
    struct Sums;

    impl Workload for Sums {
        fn name(&self) -> &'static str {
            "sums"
        }

        fn axes(&self) -> Vec<Axis> {
            vec![Axis::count("terms", (1, 1000), "1000", "")]
        }

        fn entrants(&self) -> Vec<Entrant> {
            ["loop", "off-by-one"].map(|name| Entrant::portable(name, Role::Candidate, "")).into()
        }

        fn memory(&self, _: &Cell, _: usize) -> usize {
            0
        }

        fn prepare(
            &self,
            _: &Cell,
            _: &Context,
            visit: &mut dyn FnMut(Trial<'_>),
        ) -> lanebench_experiments::Result<()> {
            visit(Trial::new(1000, &|variant| {
                let end = if variant == "loop" { 1001 } else { 1000 };
                let sum = move || (1..end).map(black_box).sum::<u64>();
                Refusal::unless(sum() == 500_500, "the sum").map(|()| Contestant::new(move |_| _ = black_box(sum())))
            }));
            Ok(())
        }
    }

    fn run_sums(variants: &[&str], out: &Path) -> Vec<Record> {
        let definition = Definition {
            name: "sums".into(),
            variants: variants.iter().map(|&name| name.into()).collect(),
            ..Definition::default()
        };
        let plan = Plan::over(Box::new(Sums), definition, &Choices::default(), &Context::default()).unwrap();
        let settings = Settings {
            context: Context::default(),
            quick: true,
            max_isa: Isa::Scalar,
            threshold: DEFAULT_THRESHOLD,
            shard: None,
        };
        run_all(&[Sweep::new(plan, settings, String::new(), None).unwrap()], out, false).unwrap()
    }

    #[test]
    fn a_wrong_kernel_gets_no_time_and_fails_the_run() {
        let out = tempfile::tempdir().unwrap();
        assert_eq!(outcome(&run_sums(&["loop"], out.path()), false), Outcome::Done);
        assert_eq!(outcome(&run_sums(&[], out.path()), false), Outcome::Failed);
        let summary = std::fs::read_to_string(out.path().join("sums/summary.csv")).unwrap();
        assert!(summary.contains("1000,off-by-one,candidate,wrong,,,,,,\"the sum differs"), "{summary}");
    }

    #[test]
    fn the_gate_fails_on_a_slowdown_alone() {
        let mut records = run_sums(&[], tempfile::tempdir().unwrap().path());
        for (time, gated) in [(110, Outcome::Failed), (101, Outcome::Done), (90, Outcome::Done)] {
            records[0].cells[0].results = [100, 100, time]
                .map(|time| Measured::Ok { samples_ns: vec![time; 7], metrics: Default::default() })
                .into();
            assert_eq!((outcome(&records, true), outcome(&records, false)), (gated, Outcome::Done));
        }
    }
}
