//! Watches an untimed run of each side: what it executes, loads, reads and writes.

use crate::files::{self, Stamp, digest_file, is_executable, is_machine_code};
use crate::measure::process::OutOfTime;
use crate::measure::process::trace::{Step, Trace};
use crate::measure::site::Site;
use crate::plan::linking::code_digest;
use crate::plan::project::{NEW, OLD};
use crate::plan::workshop::{Unit, is_output_folder, refuse_checkout};
use crate::privacy::portable_path;
use crate::record::Gap;
use anyhow::{Result, bail};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// A program that is given one missing file may then miss another. This many rounds of that are enough for any.
const MOST_LENDINGS: usize = 8;

/// What one side's runs used.
#[derive(Default, PartialEq)]
pub(super) struct Observation {
    pub(super) is_watched: bool,
    /// A digest of all that they can have learnt of each path in the tree.
    files: BTreeMap<PathBuf, String>,
    /// Those of them that they read as data, and those that they ran or loaded.
    data: BTreeSet<PathBuf>,
    pub(super) code: BTreeSet<PathBuf>,
    /// The files outside the tree that they read,
    outside: BTreeSet<PathBuf>,
    /// and the files and folders there that they only asked about.
    outside_probed: BTreeSet<PathBuf>,
    /// Those that they both looked for and left behind.
    outside_state: BTreeSet<PathBuf>,
    /// A program that failed in a run that went well.
    hidden_failure: Option<String>,
    /// The program that they started last.
    last_program: PathBuf,
}

/// What the traces of one side say, by absolute paths.
#[derive(Default)]
struct Paths {
    inputs: BTreeSet<PathBuf>,
    missing: BTreeSet<PathBuf>,
    probed: BTreeSet<PathBuf>,
    written: BTreeSet<PathBuf>,
    replaced: BTreeSet<PathBuf>,
}

impl Paths {
    fn new(traces: &[Trace]) -> Self {
        let all = |ids: fn(&Trace) -> &BTreeSet<usize>| {
            traces.iter().flat_map(|trace| trace.paths(ids(trace))).map(PathBuf::from).collect()
        };
        Self {
            inputs: all(|trace| &trace.inputs),
            missing: all(|trace| &trace.missing),
            probed: all(|trace| &trace.probed),
            written: all(|trace| &trace.written),
            replaced: all(|trace| &trace.replaced),
        }
    }
}

fn inside<'p>(paths: &'p BTreeSet<PathBuf>, tree: &'p Path) -> impl Iterator<Item = &'p Path> {
    paths.iter().filter_map(move |path| path.strip_prefix(tree).ok())
}

/// The files of the checkout that git does not track, and that a run has looked for or would have found in a folder
/// that it listed. A program must come from its own revision, so none is among them.
fn wanted_data(site: &Site<'_>, paths: &Paths) -> Result<BTreeSet<PathBuf>> {
    let tree = site.enter()?;
    let root = &site.workshop.repository.root;
    let mut wanted = BTreeSet::new();
    let listed = inside(&paths.inputs, &tree).filter(|path| tree.join(path).is_dir());
    let mut left: Vec<PathBuf> = inside(&paths.missing, &tree).chain(listed).map(PathBuf::from).collect();
    while let Some(path) = left.pop() {
        let real = root.join(&path);
        if real.is_file() || real.is_symlink() {
            wanted.extend((!is_executable(&real) && !is_machine_code(&real)).then_some(path));
        } else if path.as_os_str().is_empty() || !is_output_folder(&real) {
            let entries = std::fs::read_dir(real).into_iter().flatten().flatten();
            // Many programs list the root, which says nothing of the folders in it.
            let entries = entries.filter(|entry| !path.as_os_str().is_empty() || entry.path().is_file());
            left.extend(entries.map(|entry| path.join(entry.file_name())));
        }
    }
    wanted.retain(|path| !path.iter().any(|part| part == ".git"));
    if !wanted.is_empty() {
        site.workshop.repository.tracked_files()?.iter().for_each(|tracked| _ = wanted.remove(tracked));
    }
    Ok(wanted)
}

/// A program that failed without failing the run, as one at the start of a pipeline does. Scripts ask questions of
/// `grep`, `cmp` and `git` that way, so it counts only if it is the project's own or has missed a file of the project.
fn hidden_failure(trace: &Trace, tree: &Path) -> Option<String> {
    let lacks_data = |step: &Step| {
        step.name() != "git" && step.misses.difference(&trace.written).any(|&id| trace.paths[id].starts_with(tree))
    };
    let whole = trace.steps.first().filter(|whole| !whole.has_failed)?;
    // With `|| true`, the user says that the program's status is expected.
    let is_expected = whole.arguments.iter().any(|word| word.to_string_lossy().contains("||"));
    let is_own = |step: &Step| step.program.starts_with(tree) && !is_expected;
    trace.steps.iter().rfind(|step| step.has_failed && (is_own(step) || lacks_data(step))).map(Step::name)
}

/// Fails if a side's runs used a file that is not that side's own.
fn refuse_foreign(sites: [&Site<'_>; 2], side: usize, traces: &[Trace]) -> Result<()> {
    let site = sites[side];
    let who = format!("a run of {}", ["old", "new"][side]);
    let lent: Vec<PathBuf> = site.lent().iter().map(|path| site.workshop.repository.root.join(path)).collect();
    let made =
        |side: usize, path: &Path| sites[side].side.build.manifest.log.as_ref()?.outside_outputs.get(path).copied();
    let is_one_build = sites[OLD].side.build.home == sites[NEW].side.build.home;
    for trace in traces {
        refuse_checkout(
            trace,
            &site.workshop.redirection.watch,
            &|path| lent.iter().any(|own| path.starts_with(own)),
            &who,
        )?;
        let is_shared = |path: &&Path| {
            !is_one_build && made(1 - side, path).is_some()
                || made(side, path).is_some_and(|stamp| Stamp::of(path) != Some(stamp))
        };
        if let Some(path) = trace.paths(&trace.inputs).find(is_shared) {
            sites.iter().for_each(|site| site.side.build.discard());
            bail!(
                "{who} uses {}, which another build has written. Have each build write inside the repository's folder",
                path.display()
            );
        }
    }
    Ok(())
}

impl Observation {
    fn new(site: &Site<'_>, paths: &Paths, traces: &[Trace]) -> Result<Self> {
        site.reset()?;
        let tree = site.enter()?;
        let mut found = Self { is_watched: true, ..Self::default() };
        for (path, is_read) in inside(&paths.probed, &tree)
            .map(|path| (path, false))
            .chain(inside(&paths.inputs, &tree).map(|path| (path, true)))
        {
            let real = tree.join(path);
            let learnt = match is_read {
                _ if is_machine_code(&real) => code_digest([&*real]),
                true if real.is_dir() => format!(
                    "{:?}",
                    std::fs::read_dir(&real)?.flatten().map(|entry| entry.file_name()).collect::<BTreeSet<_>>()
                ),
                true => digest_file(&real).unwrap_or_default(),
                false => format!("{:?}", real.metadata().ok().filter(|file| file.is_file()).map(|file| file.len())),
            };
            found.files.insert(path.into(), learnt);
            if is_read && real.is_file() && !real.is_symlink() {
                if is_machine_code(&real) { &mut found.code } else { &mut found.data }.insert(path.into());
            }
        }
        let is_elsewhere = |path: &&PathBuf| {
            [&site.workshop.stage(), &site.workshop.scratch]
                .iter()
                .all(|own| !path.starts_with(own) && !own.starts_with(path))
        };
        let is_outside = |path: &&PathBuf| is_elsewhere(path) && path.is_file();
        found.outside = paths.inputs.iter().filter(is_outside).cloned().collect();
        found.outside_probed = paths.probed.iter().filter(is_elsewhere).cloned().collect();
        found.hidden_failure = traces.iter().find_map(|trace| hidden_failure(trace, &tree));
        let is_sought = |path: &&PathBuf| [&paths.inputs, &paths.missing].iter().any(|sought| sought.contains(*path));
        found.outside_state = paths.written.iter().filter(is_outside).filter(is_sought).cloned().collect();
        let mut outputs = site.outside_outputs.borrow_mut();
        *outputs = paths
            .replaced
            .iter()
            .filter(is_outside)
            .chain(&*outputs)
            .cloned()
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect();
        let last = traces.iter().flat_map(|trace| &trace.steps).rfind(|step| !step.is_move());
        found.last_program = last.map(|step| step.program.0.clone()).unwrap_or_default();
        Ok(found)
    }

    /// The compiles that went into the code that it ran.
    pub(super) fn units<'s>(&self, site: &Site<'s>) -> Vec<&'s Unit> {
        let log = site.side.build.manifest.log.iter();
        log.flat_map(|log| log.makers(self.code.iter().map(PathBuf::as_path))).flat_map(|task| &task.unit).collect()
    }
}

/// Does `work` on each side, watched. Where it misses data that only the checkout has, both sides are given that, and
/// it is done again. `work` says whether it went well. Where nothing can be watched, they are given the `named` files.
pub(super) fn observe<T>(
    sites: [&Site<'_>; 2],
    named: &[PathBuf],
    work: &mut dyn FnMut(usize) -> Result<(T, bool)>,
) -> Result<([T; 2], [Observation; 2])> {
    for lendings in 0.. {
        let mut watch = |side: usize| {
            sites[side].traces.replace(Some(Vec::new()));
            let result = work(side);
            (result, sites[side].traces.take().unwrap_or_default().into_iter().collect::<Option<Vec<Trace>>>())
        };
        let [(old, old_traces), (new, new_traces)] = [watch(OLD), watch(NEW)];
        let is_watched = old_traces.is_some() && new_traces.is_some();
        let traces = [old_traces, new_traces].map(Option::unwrap_or_default);
        let mut paths = traces.each_ref().map(|traces| Paths::new(traces));
        let has_failed = [&old, &new].iter().any(|result| !result.as_ref().is_ok_and(|(_, went_well)| *went_well));
        let tree = sites[OLD].workshop.tree();
        paths[OLD].missing.extend(named.iter().filter(|_| !is_watched).map(|path| tree.join(path)));
        let mut wanted = BTreeSet::new();
        for side in [OLD, NEW] {
            refuse_foreign(sites, side, &traces[side])?;
            sites[side]
                .writes
                .update(|known| known || !is_watched || inside(&paths[side].written, &tree).next().is_some());
            wanted.extend(wanted_data(sites[side], &paths[side])?);
        }
        // What a run makes for itself, such as a cache, must not be there before it, unless it fails without.
        wanted.retain(|path| has_failed || paths.iter().all(|paths| !paths.written.contains(&tree.join(path))));
        let is_late = [&old, &new].iter().any(|result| result.as_ref().is_err_and(|error| error.is::<OutOfTime>()));
        let mut has_lent = false;
        for site in sites.iter().filter(|_| lendings < MOST_LENDINGS && !is_late) {
            for path in &wanted {
                has_lent |= site.lend(path)?;
            }
        }
        if !has_lent {
            let observe = |side: usize| {
                if is_watched {
                    Observation::new(sites[side], &paths[side], &traces[side])
                } else {
                    Ok(Observation::default())
                }
            };
            return Ok(([old?.0, new?.0], [observe(OLD)?, observe(NEW)?]));
        }
    }
    unreachable!("the last round lends nothing")
}

/// Whether programs commonly keep files there between their runs. Deeper in the home folder lie tools and data.
fn is_place_for_state(path: &Path) -> bool {
    let home = std::env::home_dir().unwrap_or_default();
    let cache = crate::plan::tools::cache("").ok().and_then(|own| Some(own.parent()?.to_path_buf()));
    let shared = [std::env::temp_dir(), "/tmp".into(), "/var/tmp".into(), "/dev/shm".into()];
    let mut places = shared.into_iter().chain(cache).chain([".local/share", ".local/state"].map(|own| home.join(own)));
    places.any(|place| path.starts_with(&place) && path != place) || path.parent() == Some(&home)
}

/// What both sides' observations say together.
pub(super) struct Comparison<'o> {
    pub(super) sites: [&'o Site<'o>; 2],
    pub(super) seen: &'o [Observation; 2],
    /// What was seen when their benchmarks were listed.
    pub(super) earlier: &'o [Observation; 2],
}

impl Comparison<'_> {
    fn has_one_environment(&self) -> bool {
        self.sites[OLD].side.environment == self.sites[NEW].side.environment
    }

    /// Whether both ran the same bytes on the same files.
    pub(super) fn is_same_code(&self) -> bool {
        let [old, new] = self.seen;
        old.is_watched && self.has_one_environment() && old.files == new.files && old.outside == new.outside
    }

    fn shown(&self, path: &Path) -> String {
        portable_path(path, &self.sites[NEW].workshop.repository.root)
    }

    /// A file outside the tree in which one run may leave its work for the next, or an earlier run by hand has.
    fn outside_state(&self) -> Option<&PathBuf> {
        let [old, new] = self.seen;
        let [earlier_old, earlier_new] = self.earlier;
        let is_only_new = |path: &&PathBuf| {
            self.has_one_environment() && !old.outside.contains(*path) && !old.outside_probed.contains(*path)
        };
        let is_cached = |path: &&PathBuf| is_place_for_state(path) && !is_machine_code(path);
        let found = new.outside.iter().chain(&new.outside_probed).filter(is_cached);
        // The very first run may have made what the later ones only read.
        let made = earlier_new.outside_state.difference(&earlier_old.outside_state);
        new.outside_state.iter().chain(&old.outside_state).chain(found.chain(made).filter(is_only_new)).next()
    }

    /// Whether new's code was compiled without optimisation: most of it, or any that the change reaches.
    fn is_unoptimised(&self) -> bool {
        let [before, after] = self.sites.map(|site| &site.side.build.manifest);
        let Some(log) = &after.log else { return false };
        let changed = after.listing.iter().filter(|(file, digest)| before.listing.get(*file) != Some(digest));
        let changed: BTreeSet<&Path> = changed.map(|(file, _)| &**file).collect();
        let mut tasks = log.makers(self.seen[NEW].code.iter().map(PathBuf::as_path));
        tasks.retain(|task| task.unit.is_some());
        let plain: Vec<_> =
            tasks.iter().filter(|task| task.unit.as_ref().is_some_and(|unit| !unit.is_optimised)).collect();
        2 * plain.len() > tasks.len() || plain.iter().any(|task| log.reads_any(task, &changed))
    }

    /// A tracked file that both read as data, and that differs.
    fn other_input(&self) -> Option<&PathBuf> {
        let [before, after] = self.sites.map(|site| &site.side.build.manifest.listing);
        let differs = |path: &&PathBuf| {
            let is_script = is_executable(&self.sites[NEW].side.build.tree().join(path));
            before.get(path.as_path()) != after.get(path.as_path())
                && self.seen[OLD].files.get(*path) != self.seen[NEW].files.get(*path)
                && !is_script
        };
        self.seen[OLD].data.intersection(&self.seen[NEW].data).find(differs)
    }

    /// Whether the runs passed by all that the revisions hold, or all the code that their builds made.
    fn misses_own_code(&self) -> bool {
        let new = &self.seen[NEW];
        let build = &self.sites[NEW].side.build;
        let has_made_code = || {
            build
                .manifest
                .log
                .iter()
                .flat_map(|log| log.written())
                .any(|path| files::is_machine_code(&build.tree().join(path)))
        };
        self.is_same_code() && new.code.is_empty() && (new.data.is_empty() || has_made_code())
    }

    /// What stands against a pass. A compiled benchmark reads only data, where a command may read its scripts.
    pub(super) fn gaps(&self, is_compiled: bool) -> Vec<Gap> {
        let gaps = [
            self.is_unoptimised().then_some(Gap::Unoptimised),
            self.misses_own_code().then(|| Gap::OtherProgram { file: self.shown(&self.seen[NEW].last_program) }),
            self.other_input().filter(|_| is_compiled).map(|file| Gap::OtherInput { file: self.shown(file) }),
            (self.seen.iter().find_map(|seen| seen.hidden_failure.clone()))
                .filter(|_| !is_compiled)
                .map(|program| Gap::HiddenFailure { program }),
            self.outside_state()
                .filter(|_| !self.is_same_code())
                .map(|file| Gap::OutsideState { file: self.shown(file) }),
        ];
        gaps.into_iter().flatten().collect()
    }
}
