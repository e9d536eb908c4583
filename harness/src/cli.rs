//! The commands and their help.

use crate::commands::{
    Exit, bisect, check, compare, decode, diff, doctor, explain, inspect, list, new, plot, report, reproduce, run, scan,
};
use clap::{CommandFactory, Parser, Subcommand};
use std::io::Write;

/// A research workbench for SIMD kernels: sweep them, plot the answer, and reproduce it from a note
#[derive(Parser)]
#[command(
    name = "lanebench",
    version,
    after_help = "Examples:
  lanebench run --quick
  lanebench run scatter --variants backward,avx2 --set null_ratio=4%,30% --set tuple_width=16,128
  lanebench plot results/scatter --x null_ratio --facet tuple_width -o scatter.svg
  lanebench reproduce notes/tag-bits.md --quick
  lanebench new bit-unpack --lang c --isa avx2 --out mine
  lanebench scan sales/ --select id,price --where 'price > 10'
  lanebench diff main --gate

Exit codes: 0 done; 1 a wrong result or a failed gate; 2 bad usage or input; 3 a gate that could not tell."
)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Show the experiments, their axes and their variants
    #[command(
        after_help = "Examples:\n  lanebench list tag-width\n  lanebench list example --toml > mine.toml\n  lanebench list mine.toml"
    )]
    List(list::Arguments),
    /// Write a working kernel to edit, and an experiment that judges it
    #[command(after_help = new::help())]
    New(new::Arguments),
    /// Sweep an experiment, and say which choice is best or whether to merge a change
    #[command(after_help = "Examples:
  lanebench run --quick
  lanebench run IMPALA-15427
  lanebench run mine.toml --gate
  lanebench run scatter --variants backward --set 'null_ratio=10%..90% by 20%' --refine
  lanebench run join-probe --variants tagged --set tag_bits=0,8,14 --choose tag_bits
  lanebench run bit-unpack --kernel unpack.c --isa avx2 --param UNROLL=1,2,4 --quick
  lanebench run bit-unpack --kernel unpack.c --set bit_width=12
  lanebench run join-probe --set build_rows=1M --set hit_rate=0,50% --max-isa avx2
  lanebench run join-file --build dim/ --input fact/ --set build_key=id --set probe_key=dim_id
  lanebench run tag-width --shard 2/8 --out shard-2 --resume")]
    Run(run::Arguments),
    /// Check kernels against their whole contract, and time nothing
    #[command(after_help = "Examples:
  lanebench check mine
  lanebench check bit-unpack --kernel unpack.c --isa avx2 --param UNROLL=1,2,4

It takes the arguments of run. It exits 1 if a kernel is wrong, and 3 if one of yours cannot be checked here.")]
    Check(run::Arguments),
    /// Draw any view of records as an SVG chart; nothing is measured
    #[command(after_help = "Examples:
  lanebench plot results/scatter --x null_ratio --facet tuple_width --where value_size=4 -o scatter.svg
  lanebench plot results/scatter --kind winner --x null_ratio --y tuple_width --size 420x300
  lanebench plot laptop/bit-unpack server/bit-unpack --x bit_width --series machine --measure cycles_per_item
  lanebench plot results/mine --kind heat --x UNROLL --y BLOCK --data points.csv")]
    Plot(plot::Arguments),
    /// Judge a project's own benchmarks at two git revisions
    #[command(after_help = "Examples:
  lanebench diff
  lanebench diff v1.2..v1.3 -p parquet --bench arrow_reader --filter decode --gate
  lanebench diff main --build 'cmake -B b -DCMAKE_BUILD_TYPE=Release && cmake --build b' --exe b/bench
  lanebench diff main --build make --command './tool data.csv'
  lanebench diff main --build make --command ./bench --times go
  lanebench diff --build make --old-env CXX=g++ --new-env CXX=clang++ --exe bench
  lanebench diff main --overlay benches/new_case.rs")]
    Diff(diff::Arguments),
    /// Find the commit that made a project's benchmarks slower, and explain it
    #[command(after_help = "Examples:
  lanebench bisect v1.2 --bench decode
  lanebench bisect v1.2 v1.3 --build make --exe bench --quick

It exits 0 when it names a culprit or shows that BAD is not slower, and 3 when a range of commits is left.")]
    Bisect(bisect::Arguments),
    /// Show which functions and instructions made the difference, in a diff's results or between two kernels
    #[command(after_help = "Examples:
  lanebench explain results/
  lanebench explain results/ --filter decode
  lanebench explain nullable-decode --set null_ratio=4% --variants forward,avx2")]
    Explain(explain::Arguments),
    /// Rebuild summaries, charts and reports from records, and merge shards
    #[command(after_help = "Examples:\n  lanebench report results --jira\n  lanebench report shard-* --out merged")]
    Report(report::Arguments),
    /// Set machines or commits side by side
    #[command(after_help = "Example:\n  lanebench compare before/ after/")]
    Compare(compare::Arguments),
    /// Rerun a finding, and say for each figure whether it repeats here
    #[command(after_help = "Example:\n  lanebench reproduce notes/batch-decoding.md --quick")]
    Reproduce(reproduce::Arguments),
    /// Read a Parquet table with the fastest kernels, as text or as an Arrow stream
    #[command(after_help = "Examples:
  lanebench scan sales/ --select id,price --where \"price > 10 and state in ('CA', 'NY')\"
  lanebench scan sales/ --where @keys.sql --format arrow > rows.arrows")]
    Scan(scan::Arguments),
    /// Describe a Parquet table's columns
    #[command(after_help = "Example:\n  lanebench inspect sales.parquet")]
    Inspect(inspect::Arguments),
    /// Print a Parquet column from the tuples that a reader wrote
    #[command(after_help = "Example:\n  lanebench decode sales.parquet --column address.zip --variant forward")]
    Decode(decode::Arguments),
    /// Show what on this machine limits or disturbs a measurement
    #[command(after_help = "Example:\n  lanebench doctor --trials 100")]
    Doctor(doctor::Arguments),
    /// Print a completion script
    #[command(after_help = "Example:\n  source <(lanebench completions bash)")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    #[command(hide = true)]
    Worker { job: std::path::PathBuf },
    #[command(hide = true)]
    Keep,
}

impl Command {
    pub(crate) fn execute(self) -> anyhow::Result<Exit> {
        match self {
            Self::Run(arguments) => return run::execute(&arguments),
            Self::Check(arguments) => return check::execute(&arguments),
            Self::Plot(arguments) => plot::execute(&arguments)?,
            Self::Reproduce(arguments) => return reproduce::execute(&arguments),
            Self::Diff(arguments) => return diff::execute(&arguments),
            Self::Bisect(arguments) => return bisect::execute(&arguments),
            Self::List(arguments) => list::execute(&arguments)?,
            Self::Report(arguments) => report::execute(&arguments)?,
            Self::Compare(arguments) => return compare::execute(&arguments),
            Self::Explain(arguments) => return explain::execute(&arguments),
            Self::New(arguments) => new::execute(&arguments)?,
            Self::Worker { job } => crate::measure::worker::serve(&job)?,
            Self::Keep => crate::process::keeper::serve()?,
            Self::Scan(arguments) => scan::execute(&arguments)?,
            Self::Inspect(arguments) => inspect::execute(&arguments)?,
            Self::Decode(arguments) => decode::execute(&arguments)?,
            Self::Doctor(arguments) => doctor::execute(&arguments)?,
            Self::Completions { shell } => {
                // clap panics if it cannot write, so it writes to memory.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "lanebench", &mut script);
                std::io::stdout().write_all(&script)?;
            }
        }
        Ok(Exit::Done)
    }
}
