//! The user's compiler and linker.

use super::tree::Tree;
use crate::plan::linking::padding;
use crate::plan::tools::{output_of, prerequisites};
use anyhow::{Context, Result, anyhow, ensure};
use lanebench_experiments::{Isa, Recipe, abi, find_named};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub(crate) enum Language {
    C,
    #[value(alias = "c++", alias = "cxx")]
    Cpp,
    #[value(alias = "rs")]
    Rust,
}

impl Language {
    pub(super) fn of(path: &str) -> Option<Self> {
        match Path::new(path).extension()?.to_str()? {
            "c" | "s" | "S" => Some(Self::C),
            "cc" | "cpp" | "cxx" | "c++" | "C" | "CC" | "CPP" => Some(Self::Cpp),
            "rs" => Some(Self::Rust),
            _ => None,
        }
    }

    /// The variables that name its compiler and its flags, the usual compiler, and our own flags.
    fn conventions(self) -> [&'static str; 4] {
        match self {
            Self::C => ["CC", "CFLAGS", "cc", "-O3"],
            Self::Cpp => ["CXX", "CXXFLAGS", "c++", "-O3 -std=gnu++17"],
            Self::Rust => ["RUSTC", "RUSTFLAGS", "rustc", "-Copt-level=3 -Cpanic=abort -Ccodegen-units=1"],
        }
    }
}

/// Whether an entry of `libraries` is a file, and not a name for `-l`.
pub(super) fn is_library_path(library: &str) -> bool {
    library.contains('/') || library.ends_with(".a") || library.ends_with(".o") || super::is_library(library)
}

fn words(what: &str, text: &str) -> Result<Vec<String>> {
    shlex::split(text).with_context(|| format!("{what} has an open quote"))
}

fn variable(name: &str) -> Result<Vec<String>> {
    words(name, &std::env::var(name).unwrap_or_default())
}

/// `typed`, or else what the environment names, or else the usual one.
fn compiler(language: Language, typed: &str) -> Result<Vec<String>> {
    let [name, _, usual, _] = language.conventions();
    let choices = [words("`compiler`", typed)?, variable(name)?, vec![usual.into()]];
    Ok(choices.into_iter().find(|words| !words.is_empty()).unwrap_or_default())
}

fn strings<const N: usize>(words: [&str; N]) -> Vec<String> {
    words.map(String::from).into()
}

/// The flags that let the compiler use the instruction set that a kernel declares.
fn isa_flags(recipe: &Recipe, is_rust: bool) -> Vec<String> {
    let Ok(isa) = find_named("isa", &recipe.isa, Isa::ALL, |isa| isa.name()) else { return Vec::new() };
    match (isa.features(), is_rust) {
        ([], _) => Vec::new(),
        (features, true) => vec![format!("-Ctarget-feature=+{},+fma", features.join(",+"))],
        (features, false) => {
            // Every such CPU has FMA. Its intrinsics become available, but the compiler is not to change the rounding
            // of plain arithmetic, unless the kernel's own flags ask for FMA.
            let asks_for_fma = recipe.flags.iter().any(|flags| flags.contains("-mfma") || flags.contains("-march"));
            let flags = features.iter().chain(&["fma"]).map(|feature| format!("-m{}", feature.replace("bmi1", "bmi")));
            flags.chain((!asks_for_fma).then(|| "-ffp-contract=off".into())).collect()
        }
    }
}

/// Says how to get the instructions, where a kernel that did not compile uses intrinsics which its `isa` lacks.
pub(super) fn with_isa_hint(error: anyhow::Error, recipe: &Recipe) -> anyhow::Error {
    let text: String = recipe.sources.iter().filter_map(|source| fs::read_to_string(source).ok()).collect();
    let declared = recipe.isa.to_lowercase();
    let needed = match () {
        _ if text.contains("arm_neon.h") && cfg!(target_arch = "x86_64") => {
            return anyhow!(
                "{error:#}\nNEON is for another architecture, aarch64. To check it here, include <simde/arm/neon.h> instead"
            );
        }
        _ if text.contains("_mm512_") && declared != "avx512" => "avx512",
        _ if text.contains("_mm") && !declared.starts_with("avx") => "avx2",
        _ => return error,
    };
    anyhow!(
        "{error:#}\nIts intrinsics need an instruction set: give --isa {needed}, or isa = \"{needed}\" under [[kernels]]"
    )
}

/// Where compilers and linkers look, besides what their flags say.
const SEARCH_PATHS: [&str; 4] = ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH"];

pub(super) struct Toolchain<'a> {
    language: Language,
    pub(super) compiler: Vec<String>,
    /// Ours, then the environment's, then the kernel's: a later one overrides an earlier.
    pub(super) flags: Vec<String>,
    link_flags: Vec<String>,
    /// Those that differ from this process's.
    variables: Vec<(String, String)>,
    recipe: &'a Recipe,
    folder: &'a Path,
}

impl<'a> Toolchain<'a> {
    pub(super) fn new(recipe: &'a Recipe, folder: &'a Path) -> Result<Self> {
        let mut language = Language::C;
        for source in &recipe.sources {
            fs::metadata(source).with_context(|| format!("cannot read {source}"))?;
            language = language.max(
                Language::of(source).with_context(|| format!("{source} is not a .c, .cc, .cpp, .rs or .so file"))?,
            );
        }
        let is_rust = language == Language::Rust;
        ensure!(!is_rust || recipe.sources.len() == 1, "a Rust kernel has one source, which may declare modules");
        ensure!(is_rust || recipe.dependencies.is_empty(), "`dependencies` are crates, so they need a Rust source");
        let [_, flags_name, _, ours] = language.conventions();
        // With dependencies, Cargo's release profile stands for our flags.
        let mut flags =
            [words("", if recipe.dependencies.is_empty() { ours } else { "" })?, variable(flags_name)?].concat();
        flags.extend(isa_flags(recipe, is_rust));
        // Rust gets its parameters as variables of the compiler's environment instead.
        let params = recipe.params.0.iter().map(|(name, values)| (name.clone(), values[0].to_string()));
        let (variables, macros): (Vec<_>, Vec<_>) = params.partition(|_| is_rust);
        flags.extend(macros.iter().map(|(name, value)| format!("-D{name}={value}")));
        for flag in &recipe.flags {
            // `flags = "-O2 -mavx2"` means two.
            flags.extend(if recipe.flags.len() == 1 { words("`flags`", flag)? } else { vec![flag.clone()] });
        }
        if is_rust && !flags.iter().any(|flag| flag.starts_with("--edition")) {
            // The later edition refuses a plain `#[no_mangle]`, and this one takes both spellings.
            let is_later = fs::read_to_string(&recipe.sources[0]).is_ok_and(|text| text.contains("unsafe(no_mangle)"));
            flags.push(format!("--edition={}", if is_later { 2024 } else { 2021 }));
        }
        flags.extend(recipe.includes.iter().map(|folder| format!("{}{folder}", if is_rust { "-L" } else { "-I" })));
        let compiler = compiler(language, &recipe.compiler)?;
        Ok(Self { language, compiler, flags, link_flags: variable("LDFLAGS")?, variables, recipe, folder })
    }

    /// Makes it look in `tree` wherever it would look in the work tree.
    pub(super) fn redirect(&mut self, tree: &Tree) {
        tree.redirect(&mut self.flags);
        tree.redirect(&mut self.link_flags);
        for name in SEARCH_PATHS {
            let Ok(list) = std::env::var(name) else { continue };
            let folders: Vec<String> =
                list.split(':').map(|folder| tree.find(folder).unwrap_or(folder.into())).collect();
            self.variables.push((name.into(), folders.join(":")));
        }
    }

    fn path(&self, name: &str) -> String {
        self.folder.join(name).display().to_string()
    }

    fn run(&self, program: &[String], arguments: impl IntoIterator<Item = String>) -> Result<String> {
        output_of(Command::new(&program[0]).args(&program[1..]).args(arguments).envs(self.variables.clone()))
    }

    pub(super) fn version(&self) -> Result<String> {
        let text = self.run(&self.compiler, strings(["--version"])).with_context(|| {
            format!(
                "cannot run the compiler `{}`; install it, or name another in CC, CXX or `compiler`",
                self.compiler[0]
            )
        })?;
        Ok(text.lines().next().unwrap_or_default().into())
    }

    fn compile_rust(&self, source: &str) -> Result<(String, Vec<PathBuf>)> {
        let archive = self.path("libkernel.a");
        if self.recipe.dependencies.is_empty() {
            let added = strings([
                "--crate-type=staticlib",
                "--crate-name=kernel",
                "--emit=link,dep-info",
                "--out-dir",
                &self.path(""),
                source,
            ]);
            self.run(&self.compiler, self.flags.iter().cloned().chain(added))?;
            // It puts the crates that it was given into the archive, and does not list them.
            let crates = self
                .flags
                .iter()
                .map(|flag| flag.rsplit('=').next().unwrap_or(flag))
                .filter(|path| path.ends_with(".rlib"));
            return Ok((
                archive,
                prerequisites(&self.folder.join("kernel.d")).into_iter().chain(crates.map(PathBuf::from)).collect(),
            ));
        }
        let (editions, flags): (Vec<String>, Vec<String>) =
            self.flags.iter().cloned().partition(|flag| flag.starts_with("--edition"));
        let edition = editions[0].trim_start_matches("--edition=");
        let read = super::crates::compile(
            source,
            (&self.recipe.dependencies, self.recipe.role == lanebench_experiments::Role::Peer),
            edition,
            &flags,
            &self.variables,
            archive.as_ref(),
        )?;
        Ok((archive, read))
    }

    fn compile_c(&self, source: &str, number: usize) -> Result<(String, Vec<PathBuf>)> {
        let [object, list] = ["o", "d"].map(|ending| self.path(&format!("{number}.{ending}")));
        let added = strings([
            "-fPIC",
            "-fno-semantic-interposition",
            "-I",
            &self.path(""),
            "-MD",
            "-MF",
            &list,
            "-c",
            source,
            "-o",
            &object,
        ]);
        let is_c_among_cpp = self.language == Language::Cpp && source.ends_with(".c");
        let flags = self.flags.iter().filter(|flag| !is_c_among_cpp || !flag.starts_with("-std=")).cloned();
        self.run(&self.compiler, flags.chain(is_c_among_cpp.then(|| "-xc".into())).chain(added))?;
        Ok((object, prerequisites(list.as_ref())))
    }

    /// Returns the objects, and every file that went into them.
    pub(super) fn compile(&self) -> Result<(Vec<String>, Vec<PathBuf>)> {
        let mut objects = Vec::new();
        let mut read = Vec::new();
        for (number, source) in self.recipe.sources.iter().enumerate() {
            // A name that starts with `-` or `@` must not read as a flag.
            let source = &if source.starts_with(['-', '@']) { format!("./{source}") } else { source.clone() };
            let (object, files) = if self.language == Language::Rust {
                self.compile_rust(source)?
            } else {
                self.compile_c(source, number)?
            };
            objects.push(object);
            read.extend(files.into_iter().chain([source.into()]));
        }
        Ok((objects, read))
    }

    /// A library that exports only the header's symbols, with `bytes` of padding before its code; and every file that
    /// the linker read.
    pub(super) fn link(&self, objects: &[String], bytes: usize) -> Result<(PathBuf, Vec<PathBuf>)> {
        let [library, pad, exports] = ["so", "s", "exports"].map(|ending| self.path(&format!("at-{bytes}.{ending}")));
        fs::write(&pad, padding(bytes))?;
        fs::write(&exports, "{ global: lanebench_*; local: *; };\n")?;
        let mut arguments = strings(["-shared", "-fPIC", "-Wl,-t", "-o", &library, &pad]);
        arguments.extend(objects.iter().cloned());
        // With the newer tags, LD_LIBRARY_PATH would win over the folder that a library was linked from.
        arguments.extend(strings(["-Wl,--disable-new-dtags", "-Xlinker", &format!("--version-script={exports}")]));
        let linker = if self.language == Language::Rust {
            // An archive gives up only what is asked for by name.
            arguments.extend(abi::symbol_names().map(|name| format!("-Wl,-u,{name}")));
            arguments.extend(strings(["-Wl,--gc-sections", "-Wl,-S", "-lpthread", "-ldl"]));
            compiler(Language::C, "")?
        } else {
            // Flags such as -flto and -fopenmp matter here too. Those that only a compiler takes are no error.
            arguments.extend(self.flags.iter().cloned().chain(strings(["-Wno-unused-command-line-argument"])));
            self.compiler.clone()
        };
        arguments.extend(self.link_flags.iter().cloned());
        for name in &self.recipe.libraries {
            if is_library_path(name) {
                let path = fs::canonicalize(name).with_context(|| format!("cannot read the library {name}"))?;
                let home = path.parent().unwrap_or(&path).display().to_string();
                arguments.extend(strings([&path.display().to_string(), "-Xlinker", "-rpath", "-Xlinker", &home]));
            } else {
                arguments.push(format!("-l{}", name.trim_start_matches("-l")));
            }
        }
        let trace = self.run(&linker, arguments.into_iter().chain(strings(["-lm"])))?;
        // Some linkers name an archive's member as `archive(member)`.
        let file = |line: &str| {
            line.strip_suffix(')').and_then(|line| line.rsplit_once('(')).map_or(line, |(archive, _)| archive).into()
        };
        Ok((library.into(), trace.lines().map(file).collect()))
    }
}
