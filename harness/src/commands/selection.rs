//! The flags that say what to measure, which `run` and `explain` share.

use super::{IsaLimit, PeerFlags};
use crate::measure::Sweep;
use crate::plan::Settings;
use crate::plan::kernel;
use crate::privacy::public_path;
use crate::process::scratch::Scratch;
use crate::text::{command_line, file_name};
use anyhow::{Context as _, Result, bail, ensure};
use lanebench_experiments::Role;
use lanebench_experiments::{
    BUILT_IN, Choices, Context, Definition, HEADLINE, Isa, Plan, Reads, Recipe, find_named, known_variants, to_name,
    workload_of,
};
use std::io::Read;
use std::path::{Path, PathBuf};

const MAX_DEFINITION_BYTES: u64 = 1 << 20;

#[derive(clap::Args)]
pub(crate) struct Selection {
    /// Experiments by name, ticket or file [default: the headline experiments]
    #[arg(value_name = "NAME|TICKET|FILE.toml")]
    experiments: Vec<String>,
    /// Fewer cases and processes
    #[arg(long)]
    pub(super) quick: bool,
    /// Replace an axis's values; also '8..64 by 8' and '1k..16M by x4'
    #[arg(long, value_name = "AXIS=V1,V2")]
    set: Vec<String>,
    /// Run these beside the baseline
    #[arg(long, value_name = "A,B", value_delimiter = ',', allow_hyphen_values = true)]
    variants: Vec<String>,
    /// Build and run your own C, C++ or Rust file, or a shared library; @REV takes it from git
    #[arg(long, value_name = "[NAME=]PATH[@REV]", allow_hyphen_values = true)]
    kernel: Vec<String>,
    /// The same for someone else's code: it runs beside the usual variants, and gets no ruling
    #[arg(long, value_name = "[NAME=]PATH[@REV]", allow_hyphen_values = true)]
    peer: Vec<String>,
    /// Build your kernel once for each combination of such values: a macro in C and C++, env!() in Rust
    #[arg(long, value_name = "NAME=V1,V2")]
    param: Vec<String>,
    /// Let the kernels of --kernel use this instruction set
    #[arg(long, value_name = "ISA", ignore_case = true, value_parser = ["scalar", "avx2", "avx512"], requires = "kernel")]
    isa: Option<String>,
    /// Treat an axis as a choice: time its values in the same rounds, and name the best
    #[arg(long, value_name = "AXIS", value_delimiter = ',')]
    choose: Vec<String>,
    /// Narrow each place where the best choice changes, by measuring inside it
    #[arg(long)]
    refine: bool,
    #[command(flatten)]
    peers: PeerFlags,
    /// Measure against this variant, which may be a kernel of yours
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    baseline: Option<String>,
    /// The Parquet files or folders of your table, or the file for a custom workload
    #[arg(long, value_name = "PATH", num_args = 1..)]
    input: Vec<PathBuf>,
    /// Those of the table that join-file builds from; --input probes it
    #[arg(long, value_name = "PATH", num_args = 1..)]
    build: Vec<PathBuf>,
    /// Seeds all generated input
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    #[command(flatten)]
    limit: IsaLimit,
    /// Call a kernel hung if one run or check takes longer [default: 5 s, more for large inputs]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    timeout: Option<f64>,
}

/// How a command spells its paths.
#[derive(Clone, Copy)]
enum Form {
    Typed,
    /// With no absolute path, and tables by name alone.
    Recorded,
    /// The same, without even the name of the user's file.
    Nameless,
}

/// An experiment that is ready to run.
pub(super) struct Selected<'a> {
    pub(super) sweep: Sweep<'a>,
    /// What repeats it from the current folder, with paths as they were typed.
    pub(super) command: String,
    /// Whether the flags that choose variants name any of its own, or there are none.
    is_chosen: bool,
}

pub(super) fn parse_seconds(text: &str) -> Result<f64> {
    text.trim_end_matches('s')
        .parse()
        .ok()
        .filter(|seconds| (0.1..=1e6).contains(seconds))
        .context("write seconds, from 0.1 to 1000000")
}

/// A file's own `=` or `@` counts as part of its name.
fn parse_kernel(typed: &str) -> Result<Recipe> {
    let is_file = |path: &str| Path::new(path).is_file();
    let named = typed.split_once('=').filter(|(name, _)| !is_file(typed) && !name.contains('/'));
    let rest = named.map_or(typed, |(_, rest)| rest);
    let at =
        rest.match_indices('@').map(|(at, _)| at).find(|&at| !is_file(rest) && kernel::is_kernel_file(&rest[..at]));
    let (path, revision) = at.map_or((rest, ""), |at| (&rest[..at], &rest[at + 1..]));
    ensure!(at.is_none() || !revision.is_empty(), "--kernel {typed}: a git revision must follow the @");
    let stem = to_name(&Path::new(path).file_stem().unwrap_or_default().to_string_lossy());
    let name = named.map_or(stem, |(name, _)| name.into());
    Ok(Recipe { name, sources: vec![path.into()], revision: revision.into(), ..Recipe::default() })
}

pub(super) fn read_definition(experiment: &str) -> Result<Definition> {
    let path = Path::new(experiment);
    let mut bytes = Vec::new();
    if kernel::is_kernel_file(experiment) {
        bail!(
            "{experiment} is a kernel; name the experiment that it is for, as in: lanebench run scatter --kernel {experiment}"
        );
    }
    let file = if path.is_dir() { path.join("experiment.toml") } else { path.into() };
    let read = std::fs::File::open(&file).and_then(|file| file.take(MAX_DEFINITION_BYTES + 1).read_to_end(&mut bytes));
    if bytes.starts_with(b"PAR1") || path.is_dir() && read.is_err() || experiment.to_lowercase().ends_with(".parquet") {
        bail!(
            "{experiment} is no experiment file; a Parquet file or folder goes after --input: lanebench run --input {experiment}"
        );
    }
    let parse = || {
        ensure!(read? as u64 <= MAX_DEFINITION_BYTES, "an experiment file may have at most 1 MiB");
        let text = str::from_utf8(&bytes).context("an experiment file must be UTF-8 text")?;
        Ok(Definition::parse(text, &path.file_stem().unwrap_or_default().to_string_lossy())?)
    };
    let mut definition = parse().with_context(|| format!("cannot use {experiment}"))?;
    let code = definition.kernels.iter_mut().chain(definition.custom.as_mut().map(|custom| &mut custom.code));
    for kernel in code {
        if kernel.name.is_empty() {
            kernel.name =
                kernel.sources.first().map(|source| parse_kernel(source)).transpose()?.unwrap_or_default().name;
        }
        kernel::anchor(kernel, file.parent().unwrap_or(Path::new("")));
    }
    if let Some(custom) = definition.custom.as_mut().filter(|custom| !custom.data.is_empty()) {
        custom.data = file.with_file_name(&custom.data).display().to_string();
    }
    Ok(definition)
}

/// Whether the experiment has an axis or a variant of this name.
fn knows(definition: &Definition, name: &str) -> bool {
    workload_of(definition).is_ok_and(|workload| {
        let variants =
            known_variants(&*workload, &definition.kernels).unwrap_or_default().into_iter().map(|variant| variant.name);
        find_named(
            "",
            name,
            workload.axes().into_iter().map(|axis| axis.name.into()).chain(variants),
            |name: &String| name,
        )
        .is_ok()
    })
}

impl Selection {
    /// The folder of results that it names in place of an experiment, if it does.
    pub(super) fn folder(&self) -> Option<&std::path::Path> {
        let [name] = &self.experiments[..] else { return None };
        let path = std::path::Path::new(name);
        (path.is_dir()
            && !path.join("experiment.toml").exists()
            && (name.contains('/') || Definition::built_in(name).is_err()))
        .then_some(path)
    }

    pub(super) fn settings(&self) -> Settings {
        let context =
            Context { seed: self.seed, input: self.input.clone(), build: self.build.clone(), ..Context::default() };
        self.peers.apply(Settings { timeout: self.timeout, ..Settings::new(context, self.quick, self.limit.max_isa) })
    }

    /// Each experiment's definition, with the word that names it alone.
    fn definitions(&self) -> Result<Vec<(String, Definition)>> {
        ensure!(
            self.kernel.is_empty() && self.peer.is_empty() || !self.experiments.is_empty() || !self.input.is_empty(),
            "--kernel needs the experiment that it is for, as in: lanebench run scatter --kernel FILE"
        );
        let built_in = BUILT_IN.iter().map(|(name, _)| Definition::built_in(name)).collect::<Result<Vec<_>, _>>()?;
        let default = match (self.input.is_empty(), self.build.is_empty()) {
            (true, true) => HEADLINE,
            (false, true) => &["parquet-file"],
            (_, false) => &["join-file"],
        };
        let default: Vec<_> = default.iter().map(|name| name.to_string()).collect();
        let mut found = Vec::new();
        for typed in if self.experiments.is_empty() { &default } else { &self.experiments } {
            let names = indexmap::IndexSet::<&String>::from_iter(
                built_in.iter().map(|known| &known.name).chain(built_in.iter().map(|known| &known.ticket)),
            );
            let name = find_named("experiment", typed, names.into_iter().filter(|name| !name.is_empty()), |name| name);
            if name.is_err() && (typed.contains(['.', '/', '\\']) || Path::new(typed).exists()) {
                found.push((typed.clone(), read_definition(typed)?));
                continue;
            }
            let name = name?;
            let of_table = [
                ("dense-decode", "dense-file"),
                ("filtered-scan", "filtered-file"),
                ("decompress", "decompress-file"),
                ("decompress-zstd", "decompress-zstd-file"),
            ]
            .into_iter()
            .find(|(known, _)| known == name);
            if let Some((_, of_table)) = of_table.filter(|_| !self.input.is_empty()) {
                found.push((name.clone(), Definition { name: name.clone(), ..Definition::built_in(of_table)? }));
                continue;
            }
            let has_input = |known: &Definition| {
                workload_of(known).is_ok_and(|workload| match workload.reads() {
                    Reads::Nothing | Reads::AnyFile => true,
                    Reads::Table => !self.input.is_empty() && self.build.is_empty(),
                    Reads::TwoTables => !self.input.is_empty() && !self.build.is_empty(),
                })
            };
            let is_named = |known: &&Definition| known.name == *name || known.ticket == *name && has_input(known);
            found.extend(built_in.iter().filter(is_named).map(|known| (known.name.clone(), known.clone())));
        }
        Ok(found)
    }

    /// With several experiments, each takes the axes and variants that it knows.
    fn choices(&self, definition: &Definition, all: &[(String, Definition)]) -> Result<Choices> {
        let applies = |name: &str| knows(definition, name) || !all.iter().any(|(_, other)| knows(other, name));
        let as_peer = |typed: &String| parse_kernel(typed).map(|recipe| Recipe { role: Role::Peer, ..recipe });
        let mut set = Vec::new();
        for typed in &self.set {
            let (axis, values) =
                typed.split_once('=').with_context(|| format!("--set needs AXIS=V1,V2, not `{typed}`"))?;
            set.extend(applies(axis).then(|| (axis.into(), values.into())));
        }
        let param = |typed: &String| {
            let (name, values) =
                typed.split_once('=').with_context(|| format!("--param needs NAME=V1,V2, not `{typed}`"))?;
            Ok((name.trim().into(), values.into()))
        };
        let with_isa = |typed: &String| {
            parse_kernel(typed).map(|recipe| Recipe { isa: self.isa.clone().unwrap_or_default(), ..recipe })
        };
        Ok(Choices {
            quick: self.quick,
            choose: self.choose.iter().filter(|name| applies(name)).cloned().collect(),
            refine: self.refine,
            params: self.param.iter().map(param).collect::<Result<_>>()?,
            cases: None,
            set,
            variants: self.variants.iter().filter(|name| applies(name)).cloned().collect(),
            kernels: self.kernel.iter().map(with_isa).chain(self.peer.iter().map(as_peer)).collect::<Result<_>>()?,
            baseline: self.baseline.clone().filter(|name| applies(name)),
        })
    }

    /// What repeats one experiment.
    fn command(&self, experiment: &str, choices: &Choices, settings: &Settings, form: Form) -> String {
        let path = |path: &str| match form {
            Form::Typed if path.starts_with('-') => format!("./{path}"),
            Form::Typed => path.into(),
            _ => public_path(path),
        };
        let mut words = vec!["lanebench".into(), "run".into(), path(experiment)];
        words.extend(self.quick.then(|| "--quick".into()));
        words.extend(self.refine.then(|| "--refine".into()));
        let lists = [("--set", &choices.set), ("--param", &choices.params)].into_iter();
        let sets =
            lists.flat_map(|(flag, all)| all.iter().map(move |(name, values)| (flag, format!("{name}={values}"))));
        let kernels = choices.kernels.iter().map(|kernel| {
            let revision = if kernel.revision.is_empty() { String::new() } else { format!("@{}", kernel.revision) };
            (
                if kernel.role == Role::Peer { "--peer" } else { "--kernel" },
                format!("{}={}{revision}", kernel.name, path(&kernel.sources[0])),
            )
        });
        let input = |input: &PathBuf| match form {
            Form::Typed => path(&input.display().to_string()),
            Form::Recorded => file_name(input),
            Form::Nameless => "FILE".into(),
        };
        let builds = settings.context.build.iter().map(|table| ("--build", input(table)));
        let inputs = settings.context.input.iter().map(|table| ("--input", input(table)));
        let optional = [
            ("--isa", self.isa.clone()),
            ("--choose", (!choices.choose.is_empty()).then(|| choices.choose.join(","))),
            ("--baseline", choices.baseline.clone()),
            ("--variants", (!choices.variants.is_empty()).then(|| choices.variants.join(","))),
            ("--max-isa", (settings.max_isa != Isa::Any).then(|| settings.max_isa.name().into())),
            ("--seed", Some(self.seed.to_string())),
            ("--shard", settings.shard.map(|(part, parts)| format!("{part}/{parts}"))),
        ];
        let given = optional.into_iter().filter_map(|(flag, value)| Some((flag, value?)));
        let all = sets.chain(kernels).chain(builds).chain(inputs).chain(settings.flags()).chain(given);
        words.extend(all.flat_map(|(flag, value)| [flag.into(), value]));
        command_line(&words)
    }

    /// A gate rules on the candidates that `--variants` chose. Without that flag it rules on what the experiments
    /// propose, or if they propose nothing, on every candidate.
    pub(super) fn propose_for_gate(&self, selected: &mut [Selected<'_>]) {
        if self.variants.is_empty() && selected.iter().any(|chosen| !chosen.sweep.header.proposed.is_empty()) {
            return;
        }
        for Selected { sweep: Sweep { header, .. }, is_chosen, .. } in selected {
            header.proposed.extend(header.with_roles(&[Role::Candidate]));
            header.proposed.retain(|_| *is_chosen);
            header.proposed.sort_unstable();
            header.proposed.dedup();
        }
    }

    /// Plans every experiment, and only then builds any kernel.
    pub(super) fn select<'a>(&self, settings: &Settings, scratch: &'a Scratch) -> Result<Vec<Selected<'a>>> {
        let definitions = self.definitions()?;
        let mut plans = Vec::<(&String, Choices, Plan)>::new();
        for (name, definition) in &definitions {
            ensure!(
                plans.iter().all(|(.., plan)| plan.definition.name != definition.name),
                "two experiments are called {}",
                definition.name
            );
            let choices = self.choices(definition, &definitions)?;
            let plan = Plan::new(definition.clone(), &choices, &settings.context).with_context(|| name.clone())?;
            ensure!(
                !plan.definition.refine || settings.shard.is_none(),
                "a shard has only some of the cases, so it cannot refine; merge the shards, or leave out --shard"
            );
            plans.push((name, choices, plan));
        }
        if !self.input.is_empty() && plans.iter().all(|(.., plan)| plan.workload.reads() == Reads::Nothing) {
            bail!("none of these experiments reads --input; parquet-file does");
        }
        if !self.build.is_empty() && plans.iter().all(|(.., plan)| plan.workload.reads() != Reads::TwoTables) {
            bail!("none of these experiments reads --build; join-file does");
        }
        let selected = |(name, choices, plan): (&String, Choices, Plan)| {
            let mut settings = settings.clone();
            // Naming a peer asks for it too.
            let peers = || plan.variants.iter().filter(|variant| variant.peer.is_some());
            let names_peer = |typed: &String| find_named("", typed, peers(), |variant| &variant.name).is_ok();
            settings.builds_peers |= choices.variants.iter().chain(&choices.baseline).any(names_peer);
            settings.context.input.retain(|_| plan.workload.reads() != Reads::Nothing);
            let data = plan.definition.custom.as_ref().map(|custom| &custom.data);
            if let Some(data) = data.filter(|data| !data.is_empty() && settings.context.input.is_empty()) {
                settings.context.input.push(data.into());
            }
            let forms = [Form::Typed, if data.is_some() { Form::Nameless } else { Form::Recorded }];
            settings.context.build.retain(|_| plan.workload.reads() == Reads::TwoTables);
            let [command, recorded] = forms.map(|form| self.command(name, &choices, &settings, form));
            let is_chosen = self.variants.is_empty() || !choices.variants.is_empty() || !choices.kernels.is_empty();
            Ok(Selected { sweep: Sweep::new(plan, settings, scratch, recorded)?, command, is_chosen })
        };
        plans.into_iter().map(selected).collect()
    }
}
