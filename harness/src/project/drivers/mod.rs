//! A file for each benchmark framework, behind one trait: list the benchmarks, open a session, take a turn.

mod catch2;
mod command;
mod criterion;
mod divan;
mod folly;
mod google;
mod libtest;
mod times;
mod units;

pub(crate) use command::{Answer, Stream};
pub(crate) use times::Times;

use crate::process::samples::Stretch;
use crate::process::{Ended, Launch, Usage};
use crate::project::working_copy::WorkingCopy;
use crate::project::{Program, Way};
use anyhow::Result;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;
use std::time::Duration;

/// A sample this long is likely to be interrupted on a busy machine: the scheduler hands a core on every few
/// milliseconds. The median of shorter ones is not.
const INTERRUPTIBLE_NS: f64 = 1.5e6;
/// The most lines of a failed program's output that are shown.
const LAST_LINES: usize = 12;

/// A benchmark as its program knows it. A program may use one name several times.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Id {
    pub(crate) name: String,
    /// How many of that name come before it.
    pub(crate) repeat: usize,
}

impl std::fmt::Display for Id {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.repeat {
            0 => formatter.write_str(&self.name),
            repeat => write!(formatter, "{} #{}", self.name, repeat + 1),
        }
    }
}

/// Tells apart benchmarks of one name, in the order in which they come.
#[derive(Default)]
struct Numbering(HashMap<String, usize>);

impl Numbering {
    fn next(&mut self, name: impl Into<String>) -> Id {
        let name = name.into();
        Id { repeat: *self.0.entry(name.clone()).and_modify(|seen| *seen += 1).or_default(), name }
    }

    fn all(names: impl IntoIterator<Item = impl Into<String>>) -> Vec<Id> {
        let mut numbering = Self::default();
        names.into_iter().map(|name| numbering.next(name)).collect()
    }
}

/// All that a program has.
#[derive(Default)]
pub(crate) struct Listing {
    pub(crate) ids: Vec<Id>,
    /// The benchmarks that it names or starts and that give no time, each with the reason. A name may be unknown.
    pub(crate) untimed: Vec<(Option<String>, &'static str)>,
    /// Its tests that fail.
    pub(crate) failing: BTreeSet<String>,
}

impl From<Vec<Id>> for Listing {
    fn from(ids: Vec<Id>) -> Self {
        Self { ids, ..Self::default() }
    }
}

/// For how long a benchmark is to run in one turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Pace {
    /// As a few samples, whose median is the figure.
    Short(Duration),
    /// As its framework would run it, with every iteration in the figure.
    Ordinary(Duration),
}

impl Pace {
    pub(crate) fn length(self) -> Duration {
        let (Self::Short(length) | Self::Ordinary(length)) = self;
        length
    }

    fn nanoseconds(self) -> f64 {
        self.length().as_nanos() as f64
    }
}

/// A benchmark that a session will be asked for.
#[derive(Clone, Debug)]
pub(crate) struct Wanted {
    pub(crate) id: Id,
    /// About how long one iteration takes, once that is known.
    pub(crate) expected_ns: Option<f64>,
}

/// One benchmark's turn. Times are in nanoseconds.
#[derive(Clone, Default)]
pub(crate) struct Turn {
    /// Of one iteration.
    pub(crate) time: f64,
    /// Of all the iterations that the figure rests on.
    pub(crate) covered: f64,
    /// The share of the turn for which other work held its core.
    pub(crate) taken: f64,
    /// The time for which its process slept or waited for a device, at any point of the turn.
    pub(crate) slept: f64,
    /// The share of the time in which it could have run that was taken from it.
    pub(crate) crowding: f64,
    /// What one iteration is said to handle: an amount, and of what.
    pub(crate) work: Option<(f64, String)>,
    /// The share by which that amount may be off, where it is worked back from rounded figures.
    pub(crate) work_error: f64,
    /// If the time is not of an iteration but the inverse of a rate: that of what.
    pub(crate) per: Option<String>,
    /// The share by which `time` may be off, because the program printed only so many digits.
    pub(crate) rounding: f64,
    /// The digits after the dot of a printed figure.
    pub(crate) decimals: Option<usize>,
    /// For a figure without a name, a digest of the text around it and of the number of such figures.
    pub(crate) setting: Option<String>,
    pub(crate) left_children: bool,
    /// Where the turn is a whole process: what it took, and what it gave.
    pub(crate) usage: Option<Usage>,
    pub(crate) answer: Option<Rc<Answer>>,
}

impl Turn {
    /// One whose `time` is left as the program gave it.
    fn new(time: f64, covered: f64, usage: &Usage) -> Self {
        let taken = usage.taken_ns / usage.wall_ns.max(1.0);
        let crowding = usage.taken_ns / (usage.taken_ns + usage.cpu_ns).max(1.0);
        Self {
            time,
            covered,
            taken,
            slept: usage.slept_ns(),
            crowding,
            left_children: usage.left_children,
            ..Self::default()
        }
    }

    /// What `per` stands for, as a word.
    pub(crate) fn thing(&self) -> Option<&str> {
        self.per.as_deref().map(|thing| if thing == "B" { "byte" } else { thing })
    }

    /// Takes out what the machine took, if the samples behind it were long enough to hold their share of that.
    /// Nothing is taken from a wait, and all the waits of the process may have fallen into those samples.
    fn by_the_wall_clock(self, pace: Pace, sample_ns: f64) -> Self {
        let is_inflated = matches!(pace, Pace::Ordinary(_)) || sample_ns > INTERRUPTIBLE_NS;
        let awake = (1.0 - self.slept / self.covered.max(1.0)).max(0.0);
        Self { time: if is_inflated { self.time * (1.0 - awake * self.crowding) } else { self.time }, ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Trouble {
    /// It crashed, failed or reported an error.
    Failed,
    /// It took the whole timeout, and so is not tried again.
    Hung,
    /// It gave no time, and no sign of a fault.
    Silent,
}

/// Why there is no turn.
#[derive(Clone, Debug)]
pub(crate) struct Failure {
    pub(crate) trouble: Trouble,
    /// Fit for a record.
    pub(crate) cause: String,
    /// The end of what the program printed, which is for the terminal alone.
    pub(crate) words: String,
}

pub(crate) type Attempt<T> = std::result::Result<T, Failure>;

impl Failure {
    fn new(trouble: Trouble, cause: &str) -> Self {
        Self { trouble, cause: cause.into(), words: String::new() }
    }

    /// Whether another try is worth its time.
    pub(crate) fn may_pass(&self) -> bool {
        self.trouble == Trouble::Failed
    }

    /// Its last words, to follow its cause on the terminal.
    pub(crate) fn told(&self) -> String {
        if self.words.is_empty() { String::new() } else { format!(". It printed:\n{}", self.words) }
    }

    fn silent() -> Self {
        Self::new(Trouble::Silent, "its program gave no time for it")
    }

    /// `None` if it ended well.
    fn of(ended: &Ended) -> Result<Option<Self>> {
        let printed =
            Some(ended.stderr.tail()).filter(|text| !text.trim().is_empty()).unwrap_or_else(|| ended.stdout.tail());
        let lines: Vec<&str> = printed.trim().lines().collect();
        let words = lines[lines.len().saturating_sub(LAST_LINES)..].join("\n");
        let trouble = if ended.hang.is_some() { Trouble::Hung } else { Trouble::Failed };
        Ok(ended.death("")?.map(|death| Self { trouble, cause: death.cause, words }))
    }
}

/// One side's program.
struct Runner<'a> {
    copy: &'a WorkingCopy<'a>,
    launch: &'a Launch,
}

impl Runner<'_> {
    fn with(&self, arguments: impl IntoIterator<Item = impl AsRef<std::ffi::OsStr>>) -> Launch {
        self.launch.clone().args(arguments)
    }

    /// Runs it, and fails unless it ends well.
    fn run(&self, launch: Launch) -> Result<Attempt<Ended>> {
        let ended = self.copy.run(launch)?;
        Ok(Failure::of(&ended)?.map_or(Ok(ended), Err))
    }

    /// All that it prints when it is asked for help.
    fn help(&self) -> Result<String> {
        let ended = self.copy.run(self.with(["--help"]))?;
        Ok(ended.stdout.text()? + &ended.stderr.text()?)
    }
}

/// What kind of evidence a driver's turns are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A framework in a compiled program, whose turns can be made longer or shorter.
    Paced,
    /// The same, where the framework alone decides.
    Unpaced,
    /// Any program that prints its timings.
    Printing,
    /// Any program, timed whole.
    Whole,
}

pub(crate) trait Driver {
    fn kind(&self) -> Kind;
    fn list(&self) -> Result<Attempt<Listing>>;
    /// Readies one turn for each of these, which will be asked for in this order. No process starts yet.
    fn open<'s>(&'s self, wanted: Vec<Wanted>, pace: Pace) -> Box<dyn Session + 's>;
    /// Whether a session's process stays alive between its turns.
    fn keeps_processes(&self) -> bool {
        false
    }
    /// If a turn's process runs other benchmarks too: the part of it that is this one's, where that can be told.
    fn stretch(&self, _id: &Id) -> Result<Option<Stretch>> {
        Ok(None)
    }
}

pub(crate) trait Session {
    /// After a failure it may be asked again.
    fn turn(&mut self, id: &Id) -> Result<Attempt<Turn>>;
}

/// What one process gave: a turn or a failure for some benchmarks. It is a failure itself if the first one has neither.
type Turns = Attempt<Vec<(Id, Attempt<Turn>)>>;

/// The session of a framework whose processes run to their end. One may give the turns of many benchmarks.
struct Batches<F> {
    /// Those that have had no turn yet.
    left: Vec<Wanted>,
    all: HashMap<Id, Wanted>,
    done: HashMap<Id, Attempt<Turn>>,
    /// Runs the first of the benchmarks that it is given, and as many of the others as suits it.
    run: F,
}

fn batches<'s>(wanted: Vec<Wanted>, run: impl FnMut(&[Wanted]) -> Result<Turns> + 's) -> Box<dyn Session + 's> {
    let all = wanted.iter().map(|benchmark| (benchmark.id.clone(), benchmark.clone())).collect();
    Box::new(Batches { left: wanted, all, done: HashMap::new(), run })
}

impl<F: FnMut(&[Wanted]) -> Result<Turns>> Session for Batches<F> {
    fn turn(&mut self, id: &Id) -> Result<Attempt<Turn>> {
        if !self.done.contains_key(id) {
            match self.left.iter().position(|benchmark| benchmark.id == *id) {
                Some(place) => _ = self.left.drain(..place),
                None => self.left.insert(0, self.all[id].clone()),
            }
            match (self.run)(&self.left)? {
                Ok(turns) => self.done.extend(turns),
                Err(failure) => return Ok(Err(failure)),
            }
        }
        Ok(self.done.remove(id).unwrap_or(Err(Failure::silent())))
    }
}

/// A pattern for exactly this name that every dialect of regular expression takes. They disagree on what a backslash
/// may precede, so any sign is matched by a dot; a result is then picked by its name.
fn pattern(name: &str) -> String {
    name.chars().map(|letter| if r"\+*?()|[]{}^$".contains(letter) { '.' } else { letter }).collect()
}

/// A framework that `--exe` and Cargo's benches are recognised by.
struct Framework {
    /// Texts of which its programs hold one, or its `--help` prints one.
    marks: &'static [&'static str],
    driver: for<'a> fn(Runner<'a>) -> Result<Box<dyn Driver + 'a>>,
}

/// A program of folly's or of Catch2's may link another framework too, so those come first.
const FRAMEWORKS: [Framework; 6] = [
    criterion::FRAMEWORK,
    divan::FRAMEWORK,
    libtest::FRAMEWORK,
    folly::FRAMEWORK,
    catch2::FRAMEWORK,
    google::FRAMEWORK,
];

fn recognise(bytes: &[u8]) -> Option<&'static Framework> {
    let holds = |mark: &&str| memchr::memmem::find(bytes, mark.as_bytes()).is_some();
    FRAMEWORKS.iter().find(|framework| framework.marks.iter().any(holds))
}

/// The driver of one side's program, or `None` if it has no framework that is known.
pub(crate) fn driver_of<'a>(copy: &'a WorkingCopy<'a>, program: &'a Program) -> Result<Option<Box<dyn Driver + 'a>>> {
    let runner = Runner { copy, launch: &program.launch };
    Ok(match &program.way {
        Way::None(_) => None,
        Way::Command => Some(Box::new(command::Command { runner, name: &program.name })),
        Way::Prints(times) => Some(Box::new(times::Printing { runner, times, name: &program.name })),
        Way::Executable => {
            copy.enter()?;
            let framework = match recognise(&std::fs::read(&program.launch.program).unwrap_or_default()) {
                Some(framework) => Some(framework),
                // It may be a script that starts the real program.
                None => recognise(runner.help()?.as_bytes()),
            };
            framework.map(|framework| (framework.driver)(runner)).transpose()?
        }
    })
}
