//! `lanebench new`

use super::print;
use crate::plan::kernel::Language;
use crate::text::{command_line, file_name};
use anyhow::{Context, Result, ensure};
use clap::builder::PossibleValuesParser;
use lanebench_experiments::abi::{HEADER, Interface, starters};
use lanebench_experiments::{BUILT_IN, Definition, Reads, Workload, find_named, to_name, workloads};
use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// What the kernel does, or `custom` for a workload of your own
    workload: String,
    /// The kernel's language
    #[arg(long, value_enum, ignore_case = true, default_value = "c")]
    lang: Language,
    /// Write the kernel with intrinsics, and let it use this instruction set
    #[arg(long, value_name = "ISA", ignore_case = true, value_parser = ["scalar", "avx2", "avx512"])]
    isa: Option<String>,
    /// For `custom`: a pure function, or kernels with a state, with several right answers, in place, or on a file
    #[arg(long, ignore_case = true, value_parser = PossibleValuesParser::new(starters::SHAPES.iter().map(|shape| shape.name)))]
    shape: Option<String>,
    /// A folder for the files; none is overwritten
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

/// The workloads that take kernels, for the help.
pub(crate) fn help() -> String {
    let names: Vec<_> = workloads()
        .iter()
        .filter(|workload| workload.interface().and_then(Interface::starter).is_some())
        .map(|workload| workload.name())
        .collect();
    format!(
        "Workloads: {}\n\nExample:\n  lanebench new nullable --lang cpp --out mine && lanebench run mine/experiment.toml --quick",
        names.join(", ")
    )
}

fn experiment(workload: &dyn Workload, source: &str) -> String {
    let name = workload.name();
    let built_in = workload.variants().into_iter().filter(|variant| variant.peer.is_none());
    let variants: Vec<String> = built_in.map(|variant| variant.name).collect();
    let baseline = &variants[0];
    let axes: String = workload.starter_axes().iter().map(|line| format!("{line}\n")).collect();
    format!(
        "# Running this file compiles and runs the code that it names.\n\
         question = \"Is my kernel faster than {baseline}?\"\n\
         workload = \"{name}\"\n\
         baseline = \"{baseline}\"\n\
         # To see others beside it: variants = [\"mine\", \"{last}\"]\n\n\
         # Every combination is a case. The axes: {all}\n\
         [axes]\n{axes}\n\
         [[kernels]]\n\
         name = \"mine\"\n\
         sources = [\"{source}\"]\n\
         # Also: compiler = \"clang\", flags = [\"-O2\"], includes = [\"../src\"], libraries = [\"m\"], revision = \"main\"\n\
         # To tune macros: params = {{ UNROLL = [1, 2, 4] }}\n",
        last = variants[2.min(variants.len() - 1)],
        all = workload.axes().iter().map(|axis| axis.name).collect::<Vec<_>>().join(", "),
    )
}

/// Each file's name and text.
fn files(
    workload: &dyn Workload,
    interface: Interface,
    shape: &starters::Shape,
    language: Language,
) -> Vec<(String, String)> {
    let is_rust = language == Language::Rust;
    let ending = ["c", "cc", "rs"][language as usize];
    let source = |stem: &str, texts: [&str; 2]| (format!("{stem}.{ending}"), texts[usize::from(is_rust)].to_string());
    let helper =
        |stem: &str, texts: [&str; 2]| (format!("{stem}.{}", if is_rust { "rs" } else { "h" }), source(stem, texts).1);
    let mut files = vec![("lanebench.h".into(), HEADER.into())];
    if interface == Interface::CustomKernel {
        let [old, new] = if shape.experiment.contains("scalar.EXT") { ["scalar", "simd"] } else { ["old", "new"] };
        files.extend([
            source("workload", shape.workload),
            source(old, shape.kernels[0]),
            source(new, shape.kernels[1]),
        ]);
        files.push(("experiment.toml".into(), shape.experiment.replace("EXT", ending)));
    } else {
        files.extend([
            source("kernel", interface.starter().unwrap_or_default()),
            ("experiment.toml".into(), experiment(workload, &format!("kernel.{ending}"))),
        ]);
    }
    let is_reader = matches!(interface, Interface::Tuples | Interface::Arrays);
    files.extend(is_reader.then(|| helper("column", starters::COLUMN)));
    files.extend((is_reader || interface == Interface::DecodeLevels).then(|| helper("runs", starters::RUNS)));
    files.extend(
        files
            .iter()
            .any(|(_, text)| text.contains("mod lanebench;"))
            .then(|| ("lanebench.rs".into(), starters::RUST_TYPES.into())),
    );
    files
}

pub(crate) fn execute(arguments: &Arguments) -> Result<()> {
    // An experiment's name stands for its workload.
    let by_experiment = find_named("", &arguments.workload, BUILT_IN, |(name, _)| name)
        .and_then(|(name, _)| Definition::built_in(name));
    let typed = by_experiment.map_or(arguments.workload.clone(), |definition| definition.workload);
    let workload = find_named("workload", &typed, workloads(), |workload| workload.name())?;
    let interface = workload
        .interface()
        .filter(|interface| interface.starter().is_some())
        .with_context(|| format!("the workload {typed} has no starter. {}", help()))?;

    ensure!(arguments.shape.is_none() || interface == Interface::CustomKernel, "--shape is for the workload custom");
    let is_plain = arguments.shape.as_deref().is_none_or(|shape| shape.eq_ignore_ascii_case("plain"));
    ensure!(
        is_plain || arguments.isa.is_none(),
        "only the shape plain has intrinsics; in another, set `isa` under [[kernels]]"
    );
    let shape =
        find_named("shape", arguments.shape.as_deref().unwrap_or("plain"), starters::SHAPES, |shape| shape.name)?;
    let out = &arguments.out;
    let mut files = files(&*workload, interface, shape, arguments.lang);
    let folder =
        Some(to_name(&file_name(out))).filter(|name| (1..=60).contains(&name.chars().count())).unwrap_or("mine".into());
    for (name, text) in &mut files {
        ensure!(!out.join(&name).exists(), "{} exists; choose another --out", out.join(name).display());
        let isa = arguments.isa.as_ref().map(|isa| isa.to_lowercase()).filter(|isa| isa != "scalar");
        if name == "experiment.toml" {
            *text = text.replacen("\nquestion", &format!("\nname = \"{folder}\"\nquestion"), 1);
            // The last kernel is the one to edit.
            if let Some((isa, at)) = isa.zip(text.rfind("\nsources = ")) {
                text.insert_str(at, &format!("\nisa = \"{isa}\""));
                *text = text.replace("four sums", "eight sums");
            }
        } else if isa.is_some() {
            *text = starters::with_intrinsics(text, arguments.lang == Language::Rust);
        }
    }
    std::fs::create_dir_all(out).with_context(|| format!("cannot create {}", out.display()))?;
    files.iter().try_for_each(|(name, text)| crate::store::write_file(&out.join(name), text))?;
    let run = command_line(&[out.join("experiment.toml").display().to_string()]);
    let names = files.iter().map(|(name, _)| &name[..]).collect::<Vec<_>>().join(", ");
    let input = match workload.reads() {
        Reads::Table => " --input FILE.parquet",
        Reads::TwoTables => " --input FILE.parquet --build FILE.parquet",
        Reads::Nothing | Reads::AnyFile => "",
    };
    Ok(print(format!(
        "Wrote {names} in {}. Edit the kernel, then:\n  lanebench run {run} --quick{input}",
        out.display()
    ))?)
}
