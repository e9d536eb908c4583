//! `lanebench list`

use super::print;
use crate::report::table::Table;
use crate::text::show_setting;
use anyhow::Result;
use lanebench_experiments::{BUILT_IN, Definition, HEADLINE, find_named, workloads};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Explain this experiment's axes and variants
    name: Option<String>,
    /// Print its file, to copy and change
    #[arg(long, requires = "name")]
    toml: bool,
}

pub(crate) fn execute(arguments: &Arguments) -> Result<()> {
    let chosen =
        arguments.name.as_ref().map(|name| find_named("experiment", name, BUILT_IN, |(name, _)| name)).transpose()?;
    if let Some((_, text)) = chosen.filter(|_| arguments.toml) {
        return Ok(print(text.trim_end())?);
    }
    for (name, _) in chosen.map_or(BUILT_IN, std::slice::from_ref) {
        let definition = Definition::built_in(name)?;
        let workload = find_named("workload", &definition.workload, workloads(), |workload| workload.name())?;
        let axes = workload.axes();
        let variants = workload.variants();
        let runs = |name: &str| {
            name == variants[0].name
                || definition.variants.is_empty()
                || definition.variants.iter().any(|listed| listed == name)
        };
        print(format!(
            "{name}{}{}\n  {}\n  workload: {}",
            if HEADLINE.contains(name) { " (headline)" } else { "" },
            if definition.ticket.is_empty() { String::new() } else { format!(", for {}", definition.ticket) },
            definition.question,
            workload.name()
        ))?;
        if chosen.is_none() {
            let variants: Vec<&str> =
                variants.iter().map(|variant| &variant.name[..]).filter(|name| runs(name)).collect();
            print(format!(
                "  axes: {}\n  variants: {}\n",
                axes.iter().map(|axis| axis.name).collect::<Vec<_>>().join(", "),
                variants.join(", ")
            ))?;
            continue;
        }
        let mut words = definition.words.clone();
        words.add_built_in(&axes.iter().map(|axis| axis.name).collect::<Vec<_>>());
        let axis_rows = axes.iter().map(|axis| {
            let swept = definition.axes.0.get(axis.name).map(|values| {
                values.iter().map(|value| show_setting(&words, axis.name, value)).collect::<Vec<_>>().join(",")
            });
            vec![axis.name.into(), swept.unwrap_or(axis.default.into()), format!("{} ({})", axis.summary, axis.range())]
        });
        print(Table::new("", ["Axis", "Values", "Meaning"], axis_rows))?;
        let variant_rows = variants.iter().map(|variant| {
            [
                variant.name.as_str(),
                if runs(&variant.name) { "yes" } else { "no" },
                variant.isa.name(),
                &variant.summary,
            ]
            .map(String::from)
            .into()
        });
        print(Table::new("", ["Variant", "Runs", "Needs", "What it does"], variant_rows))?;
    }
    Ok(())
}
