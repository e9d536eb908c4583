//! `lanebench list`

use super::print;
use super::selection::read_definition;
use crate::report::table::Table;
use crate::report::terminal::wrap_hanging;
use crate::text::{count, printable, show_setting};
use anyhow::{Context as _, Result, ensure};
use lanebench_experiments::{
    BUILT_IN, Choices, Context, Definition, FAMILIES, HEADLINE, Plan, Reads, find_named, known_variants, workload_of,
};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Explain this experiment's axes and variants; a file is also checked, and its cases counted
    #[arg(value_name = "NAME|FILE.toml")]
    name: Option<String>,
    /// Print its file, to copy and change
    #[arg(long, requires = "name")]
    toml: bool,
    /// The table, for a file whose axes come from one
    #[arg(long, value_name = "PATH", num_args = 1.., requires = "name")]
    input: Vec<PathBuf>,
    /// The build side, for a join of two
    #[arg(long, value_name = "PATH", num_args = 1.., requires = "name")]
    build: Vec<PathBuf>,
}

fn overview() -> Result<()> {
    for (family, names) in FAMILIES {
        print(family)?;
        for name in *names {
            let marked = format!("{name}{}", if HEADLINE.contains(name) { " *" } else { "" });
            print(wrap_hanging(&Definition::built_in(name)?.question, &format!("  {marked:22}")).join("\n"))?;
        }
    }
    Ok(print("\n* runs when no experiment is named. `lanebench list NAME` shows an experiment's axes and variants.")?)
}

/// `It has 36 cases, or 12 with --quick, and 6 variants.` Nothing is built or run.
fn size(definition: &Definition, context: &Context) -> Result<String> {
    let reads = workload_of(definition)?.reads();
    if matches!(reads, Reads::Table | Reads::TwoTables) && context.input.is_empty() {
        return Ok("Its cases come from your table; give that with --input to count them.".into());
    }
    let [full, quick] =
        [false, true].map(|quick| Plan::new(definition.clone(), &Choices { quick, ..Choices::default() }, context));
    let (full, quick) = (full?, quick?.cases.len());
    for code in full.definition.kernels.iter().chain(full.definition.custom.as_ref().map(|custom| &custom.code)) {
        let missing = code.sources.iter().find(|source| code.revision.is_empty() && !Path::new(source).exists());
        ensure!(missing.is_none(), "cannot read {}", missing.map_or("", String::as_str));
    }
    let quick = if quick == full.cases.len() { String::new() } else { format!(" ({quick} with --quick)") };
    Ok(format!("It has {}{quick} and {}.", count(full.cases.len(), "case"), count(full.variants.len(), "variant")))
}

pub(crate) fn execute(arguments: &Arguments) -> Result<()> {
    let Some(typed) = &arguments.name else { return overview() };
    let built_in = find_named("experiment", typed, BUILT_IN, |(name, _)| name);
    let is_file = built_in.is_err() && (typed.contains(['.', '/']) || Path::new(typed).exists());
    if arguments.toml {
        ensure!(!is_file, "--toml prints a built-in experiment, and {typed} is a file");
        return Ok(print(built_in?.1.trim_end())?);
    }
    let definition = if is_file { read_definition(typed)? } else { Definition::built_in(built_in?.0)? };
    let context = Context { input: arguments.input.clone(), build: arguments.build.clone(), ..Context::default() };
    let size = size(&definition, &context).with_context(|| format!("cannot use {typed}"))?;
    let definition =
        Plan::new(definition.clone(), &Choices::default(), &context).map_or(definition, |plan| plan.definition);
    let workload = workload_of(&definition)?;
    let (axes, variants) = (workload.axes(), known_variants(&*workload, &definition.kernels)?);
    let runs = |name: &str| definition.variants.is_empty() || definition.variants.iter().any(|listed| listed == name);
    let ticket = if definition.ticket.is_empty() { String::new() } else { format!(", for {}", definition.ticket) };
    print(printable(&format!("{}{ticket}: {}", definition.name, definition.question)).trim_end_matches([':', ' ']))?;
    print(format!("{size} Its workload is {}.", workload.name()))?;
    let mut words = definition.words.clone();
    words.add_built_in(&axes.iter().map(|axis| axis.name).collect::<Vec<_>>());
    let axis_rows = axes.iter().map(|axis| {
        let swept = definition.axes.0.get(axis.name).map(|values| {
            let shown: Vec<String> = values.iter().map(|value| show_setting(&words, axis.name, value)).collect();
            if shown.len() > 10 {
                format!("{},...,{}", shown[..3].join(","), shown[shown.len() - 1])
            } else {
                shown.join(",")
            }
        });
        vec![axis.name.into(), swept.unwrap_or(axis.default.into()), format!("{} ({})", axis.summary, axis.range())]
    });
    print(Table::new("", ["Axis", "Values", "Meaning"], axis_rows))?;
    let variant_rows = variants.iter().map(|variant| {
        [variant.name.as_str(), if runs(&variant.name) { "yes" } else { "no" }, variant.isa.name(), &variant.summary]
            .map(String::from)
            .into()
    });
    Ok(print(Table::new("", ["Variant", "Runs", "Needs", "What it does"], variant_rows))?)
}
