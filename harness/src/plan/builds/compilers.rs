//! Tells compilers from other programs, and reads their command lines.

use crate::plan::tools::output_of;
use crate::process::trace::Step;
use regex_lite::Regex;
use serde::{Deserialize, Serialize};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::LazyLock;

/// Also with a target in front or a version behind, as `aarch64-linux-gnu-g++-13`.
static C_COMPILER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:.*-)?(?:cc|c\+\+|gcc|g\+\+|clang|clang\+\+|icx|icpx|ccache|sccache)(?:-[\d.]+)?$")
        .expect("it is valid")
});
/// The flags that bear on speed. None of them has a value that could be a path or a secret.
static C_FLAG: LazyLock<Regex> = LazyLock::new(|| {
    let switches = "lto|fast-math|openmp|unroll-loops|omit-frame-pointer|inline|tree-vectorize|vectorize|sanitize";
    Regex::new(&format!(r"^-(?:O\w*|DNDEBUG|m[\w.+=-]+|f(?:no-)?(?:{switches})[\w=,-]*)$")).expect("it is valid")
});
const RUST_OPTIONS: [&str; 6] =
    ["opt-level", "target-cpu", "target-feature", "lto", "codegen-units", "debug-assertions"];
const C_ENDINGS: [&str; 6] = [".c", ".cc", ".cpp", ".cxx", ".c++", ".C"];

/// One call of a compiler on source files.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Unit {
    /// The first line of its `--version`.
    pub(crate) compiler: String,
    pub(crate) flags: Vec<String>,
    pub(crate) is_optimised: bool,
    /// As they were named.
    pub(crate) sources: Vec<String>,
}

pub(super) fn is_rustc(step: &Step) -> bool {
    step.name() == "rustc"
}

pub(super) fn is_compiler(step: &Step) -> bool {
    is_rustc(step) || C_COMPILER.is_match(&step.name())
}

fn words(step: &Step) -> Vec<String> {
    step.arguments.iter().skip(1).map(|word| word.to_string_lossy().into()).collect()
}

/// Whether a C compiler has started it to do the compiling, with flags that no user typed. Clang starts itself.
fn is_pass(step: &Step) -> bool {
    step.name().starts_with("cc1") || words(step).first().is_some_and(|word| word.starts_with("-cc1"))
}

/// Whether it makes a macro or a build script, which runs during the build and is no part of the program.
pub(super) fn makes_a_tool(step: &Step) -> bool {
    is_rustc(step) && words(step).iter().any(|word| word == "proc-macro" || word.starts_with("build_script_"))
}

pub(super) fn version(step: &Step) -> String {
    let mut command = Command::new(&*step.program);
    let printed = output_of(command.arg0(step.name()).arg("--version").current_dir(&step.folder));
    printed.ok().and_then(|text| text.lines().next().map(String::from)).unwrap_or(step.name())
}

/// The flags of rustc's `-C` that bear on speed, however they are spelled.
fn rust_flags(words: &[String]) -> Vec<String> {
    let option = |(place, word): (usize, &String)| match word.strip_prefix("-C") {
        _ if word == "-O" => Some("opt-level=3".into()),
        Some("") => words.get(place + 1).cloned(),
        joined => joined.map(String::from),
    };
    let options = words.iter().enumerate().filter_map(option);
    options
        .filter(|option| RUST_OPTIONS.contains(&option.split('=').next().unwrap_or_default()))
        .map(|option| format!("-C{option}"))
        .collect()
}

/// From a compiler's step and those that it started. `None` if it only links or answers a question.
pub(super) fn unit(steps: &[&Step], version: &mut dyn FnMut(&Step) -> String) -> Option<Unit> {
    let first = steps[0];
    // A wrapper, such as rustup's or ccache, runs the real one later.
    let real = steps.iter().rfind(|step| is_compiler(step) && is_rustc(step) == is_rustc(first) && !is_pass(step))?;
    let given = words(real);
    let endings = if is_rustc(first) { &[".rs"][..] } else { &C_ENDINGS };
    let is_source = |word: &&String| !word.starts_with('-') && endings.iter().any(|ending| word.ends_with(ending));
    let sources: Vec<String> = given.iter().filter(is_source).cloned().collect();
    let mut flags = if is_rustc(first) {
        rust_flags(&given)
    } else {
        given.into_iter().filter(|word| C_FLAG.is_match(word)).collect()
    };
    // The passes also show what a file of flags or of specs has added.
    let passes = steps.iter().filter(|step| is_pass(step)).flat_map(|step| words(step));
    let level = |flag: &String| Some(flag.strip_prefix("-O").or(flag.strip_prefix("-Copt-level="))?.to_string());
    let last_level = flags.iter().cloned().chain(passes).filter_map(|flag| level(&flag)).next_back();
    flags.dedup();
    (!sources.is_empty()).then(|| Unit {
        compiler: version(real),
        flags,
        is_optimised: last_level.is_some_and(|level| level != "0" && level != "g"),
        sources,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_level_counts_and_no_definition_is_kept() {
        let read = |line: &str| {
            let step = Step { arguments: line.split(' ').map(Into::into).collect(), ..Step::default() };
            unit(&[&step], &mut |step| step.name()).map(|unit| (unit.flags.join(" "), unit.is_optimised))
        };
        assert_eq!(read("g++-13 -O2 -DKEY=x -mavx2 -c a.cc"), Some(("-O2 -mavx2".into(), true)));
        assert_eq!(read("cc -O3 a.c -O0"), Some(("-O3 -O0".into(), false)));
        assert_eq!(read("clang -g a.c"), Some((String::new(), false)));
        assert_eq!(read("rustc a.rs -C opt-level=3 -Cmetadata=1"), Some(("-Copt-level=3".into(), true)));
        assert_eq!(read("cc a.o -o a"), None);
    }
}
