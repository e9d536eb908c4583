//! One side's samples, by function.

use super::code::{Code, Hits, Instruction, are_same};
use super::image::{Frame, Image, Symbol};
use crate::files::FilePath;
use crate::process::samples::{Place, Samples};
use crate::text::file_name;
use anyhow::Result;
use indexmap::IndexMap;
use std::cell::{OnceCell, RefCell};
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// About the time that one sample stands for.
pub(crate) const SAMPLE_NS: f64 = 2e5;
/// How many of a function's hottest instructions are looked up in the debug information, and how many lines are named.
const LOOKED_UP: usize = 200;
const NAMED_LINES: usize = 3;
/// Missing symbols are worth a remark from this share of the time.
const UNNAMED_SHARE: f64 = 0.2;
/// The last word in the name of an allocator's function starts with one of these.
const ALLOCATORS: [&str; 19] = [
    "malloc",
    "free",
    "cfree",
    "calloc",
    "realloc",
    "memalign",
    "posix_memalign",
    "aligned_alloc",
    "operator new",
    "operator delete",
    "default_morecore",
    "int_malloc",
    "int_free",
    "int_realloc",
    "unlink_chunk",
    "rust_alloc",
    "rust_dealloc",
    "rdl_alloc",
    "rdl_dealloc",
];

fn is_allocator(name: &str) -> bool {
    let name = name.split(['(', '[']).next().unwrap_or_default().rsplit("::").next().unwrap_or_default();
    let name = name.trim_start_matches('_').trim_start_matches("libc_");
    ALLOCATORS.contains(&name) || ["malloc_", "je_", "mi_", "tc_"].iter().any(|start| name.starts_with(start))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Named,
    Unnamed,
    Allocator,
    Kernel,
    Waiting,
}

/// Where a function's code is.
pub(super) struct Home {
    /// The path by which it was run.
    pub(super) file: FilePath,
    pub(super) image: Rc<Image>,
    pub(super) symbol: Symbol,
}

pub(crate) struct Function {
    pub(crate) name: String,
    pub(super) kind: Kind,
    pub(super) ns: f64,
    /// Of the copy that took the most time, where there are several of one name.
    pub(super) home: Option<Home>,
    pub(super) hits: Hits,
    /// How often each of its instructions runs for an item, where they were counted.
    executions: Hits,
    code: OnceCell<Option<Code>>,
}

impl Function {
    pub(super) fn code(&self) -> Option<&Code> {
        let read = || self.home.as_ref().and_then(|home| home.image.disassemble(&home.symbol.addresses).ok());
        self.code.get_or_init(|| read().filter(|code| !code.instructions.is_empty())).as_ref()
    }

    /// The function of its name on the other side, even if no sample fell in it there.
    pub(super) fn on_other_side(&self, other: &Profile) -> Option<Self> {
        let known = other.functions.get(&self.name);
        let in_file = |home: &Home| {
            let at_home = known.and_then(|known| known.home.as_ref()).map(|home| &home.symbol);
            let symbol = at_home.or_else(|| home.image.symbol_named(&self.name))?.clone();
            Some(Home { file: home.file.clone(), image: home.image.clone(), symbol })
        };
        let file = &self.home.as_ref()?.file;
        let home = other
            .functions
            .values()
            .flat_map(|function| &function.home)
            .find(|home| home.file == *file)
            .and_then(in_file);
        let hits = known.map(|known| known.hits.clone()).unwrap_or_default();
        Some(Self {
            name: self.name.clone(),
            kind: self.kind,
            ns: other.time_of(&self.name),
            home,
            hits,
            executions: Hits::new(),
            code: OnceCell::new(),
        })
    }

    /// How many items one iteration of a loop handles.
    pub(super) fn items_per_iteration(&self, body: &[Instruction]) -> Option<f64> {
        let is_loop = body.last()?.jump.is_some_and(|target| target <= body[0].address);
        let runs = body.iter().filter_map(|instruction| self.executions.get(&instruction.address));
        runs.copied().reduce(f64::max).filter(|_| is_loop).map(|runs| 1.0 / runs)
    }

    fn scale(&mut self, factor: f64) {
        self.hits.values_mut().chain([&mut self.ns]).for_each(|time| *time *= factor);
    }

    pub(super) fn has_code_of(&self, other: &Self) -> bool {
        self.code().zip(other.code()).is_some_and(|(mine, other)| are_same(&mine.instructions, &other.instructions))
    }

    /// The stacks of inlined functions at its hottest instructions, each with its time.
    pub(super) fn frames(&self) -> Vec<(Vec<Frame>, f64)> {
        let mut hits: Vec<(u64, f64)> = self.hits.iter().map(|(&address, &time)| (address, time)).collect();
        hits.sort_by(|a, b| b.1.total_cmp(&a.1));
        let (addresses, times): (Vec<u64>, Vec<f64>) = hits.into_iter().take(LOOKED_UP).unzip();
        let stacks = self.home.iter().flat_map(|home| home.image.frames(&addresses));
        stacks.zip(times).filter(|(stack, _)| stack.iter().any(|frame| frame.line.is_some())).collect()
    }

    /// The lines of source that some of its instructions come from, if there is debug information.
    pub(super) fn lines_of(&self, code: &[Instruction]) -> HashSet<String> {
        let addresses: Vec<u64> = code.iter().map(|instruction| instruction.address).take(LOOKED_UP).collect();
        let stacks = self.home.iter().flat_map(|home| home.image.frames(&addresses));
        stacks.filter_map(|stack| stack.into_iter().next()?.line).collect()
    }

    /// Its hottest lines of source, with their shares of `total`.
    pub(super) fn source_lines(&self, total: f64) -> Vec<(String, f64)> {
        let mut lines: IndexMap<String, f64> = IndexMap::new();
        for (stack, time) in self.frames() {
            let place = |frame: &Frame| frame.line.clone().unwrap_or("an unknown line".into());
            let name = match &stack[..] {
                [inner, .., outer] => format!("{} in {}, inlined at {}", place(inner), inner.function, place(outer)),
                _ => place(&stack[0]),
            };
            *lines.entry(name).or_default() += (time / total * 1e3).round() / 1e3;
        }
        lines.sort_by(|_, a, _, b| b.total_cmp(a));
        lines.into_iter().take(NAMED_LINES).collect()
    }
}

/// The files that have been read.
#[derive(Default)]
pub(crate) struct Images(RefCell<HashMap<PathBuf, Rc<Image>>>);

impl Images {
    fn open(&self, path: PathBuf) -> Result<Rc<Image>> {
        if !self.0.borrow().contains_key(&path) {
            self.0.borrow_mut().insert(path.clone(), Rc::new(Image::open(&path)?));
        }
        Ok(self.0.borrow()[&path].clone())
    }

    /// The function at a place, with no time yet, and the address in it.
    fn resolve(&self, place: &Place, kept: &dyn Fn(&Path) -> PathBuf) -> Result<(Function, u64)> {
        let function = |name: &str, kind, home| Function {
            name: name.into(),
            kind,
            ns: 0.0,
            home,
            hits: Hits::new(),
            executions: Hits::new(),
            code: OnceCell::new(),
        };
        let (file, offset) = match place {
            Place::Code(file, offset) => (file, offset),
            Place::Unmapped => return Ok((function("(generated code)", Kind::Named, None), 0)),
            Place::Kernel => return Ok((function("(kernel)", Kind::Kernel, None), 0)),
            Place::Waiting => return Ok((function("(waiting)", Kind::Waiting, None), 0)),
        };
        let image = self.open(kept(file))?;
        let address = image.base() + offset;
        let found = match image.symbol_at(address).cloned() {
            Some(symbol) => {
                let kind = if is_allocator(&symbol.name) { Kind::Allocator } else { Kind::Named };
                function(&symbol.name.clone(), kind, Some(Home { file: file.clone(), image, symbol }))
            }
            // A system's library names only what it exports, and malloc's helpers lie just before malloc.
            None if image.symbol_after(address).is_some_and(|next| is_allocator(&next.name)) => {
                function("(inside malloc and free)", Kind::Allocator, None)
            }
            None => {
                let is_stripped_program = image.is_stripped && kept(file) != **file;
                let kind = if is_stripped_program { Kind::Unnamed } else { Kind::Named };
                function(&format!("(unnamed code in {})", file_name(file)), kind, None)
            }
        };
        Ok((found, address))
    }
}

pub(crate) struct Profile {
    pub(super) functions: IndexMap<String, Function>,
    /// The nanoseconds of all its functions.
    pub(crate) total: f64,
    /// About how many samples it rests on.
    samples: f64,
    /// All the instructions that run for an item, where they were counted.
    instructions: f64,
}

impl Profile {
    /// `kept` says where a file that was run can be read now.
    pub(crate) fn new(samples: &Samples, images: &Images, kept: &dyn Fn(&Path) -> PathBuf) -> Result<Self> {
        let mut copies: HashMap<(String, Option<u64>), Function> = HashMap::new();
        for (place, &time) in samples.nanoseconds.iter().filter(|(_, time)| **time > 0.0) {
            let (function, address) = images.resolve(place, kept)?;
            let key = (function.name.clone(), function.home.as_ref().map(|home| home.symbol.addresses.start));
            let function = copies.entry(key).or_insert(function);
            function.ns += time;
            *function.hits.entry(address).or_default() += time;
        }
        let mut copies: Vec<Function> = copies.into_values().collect();
        copies.sort_by(|a, b| b.ns.total_cmp(&a.ns));
        let mut functions: IndexMap<String, Function> = IndexMap::new();
        for copy in copies {
            functions.entry(copy.name.clone()).and_modify(|hottest| hottest.ns += copy.ns).or_insert(copy);
        }
        Ok(Self { functions, total: samples.total(), samples: samples.total() / SAMPLE_NS, instructions: 0.0 })
    }

    /// A built-in SIMD kernel is inlined into the function that enables its instructions, whose name says nothing.
    pub(crate) fn of_variant(mut self, variant: &str) -> Self {
        let rename = |(name, function): (String, Function)| match name.ends_with("::enter::enabled") {
            true => (format!("the variant {variant}"), Function { name: format!("the variant {variant}"), ..function }),
            false => (name, function),
        };
        self.functions = self.functions.into_iter().map(rename).collect();
        self
    }

    /// Adds how often each instruction runs for an item: its file, its place in that, and the count.
    pub(crate) fn with_executions(mut self, executions: &[(PathBuf, u64, f64)], images: &Images) -> Result<Self> {
        for (file, offset, count) in executions {
            self.instructions += count;
            let address = images.open(file.clone())?.base() + offset;
            let holds = |home: &Home| *home.file == **file && home.symbol.addresses.contains(&address);
            if let Some(function) =
                self.functions.values_mut().find(|function| function.home.as_ref().is_some_and(holds))
            {
                function.executions.insert(address, *count);
            }
        }
        Ok(self)
    }

    /// For each item. Branches are those of the functions in which any sample fell.
    pub(crate) fn instructions_and_branches(&self) -> Option<[f64; 2]> {
        let branches = |function: &Function| -> f64 {
            let code = function.code().into_iter().flat_map(|code| &code.instructions);
            let conditional =
                code.filter(|instruction| instruction.mnemonic().starts_with('j') && instruction.mnemonic() != "jmp");
            conditional.filter_map(|instruction| function.executions.get(&instruction.address)).sum()
        };
        (self.instructions > 0.0).then(|| [self.instructions, self.functions.values().map(branches).sum()])
    }

    /// Takes away what a process does however short its benchmark is, such as starting and making its input.
    pub(crate) fn without(mut self, overhead: &Self) -> Self {
        // An iteration's time grows in step with the turn. A set-up that is repeated for each sample grows too, but far
        // less, and what is left of a function that is mostly overhead is noise.
        let heavy = self.functions.values().filter(|function| function.ns > 0.1 * self.total);
        let growth =
            heavy.map(|function| function.ns / overhead.time_of(&function.name).max(SAMPLE_NS)).fold(0.0, f64::max);
        let least_growth = growth.sqrt().clamp(2.0, 8.0);
        self.functions.retain(|name, function| function.ns > least_growth * overhead.time_of(name));
        self.functions
            .iter_mut()
            .for_each(|(name, function)| function.scale(1.0 - overhead.time_of(name) / function.ns));
        self.total = self.functions.values().map(|function| function.ns).sum();
        self
    }

    /// Shares out a measured time as the samples fell.
    pub(crate) fn scaled_to(mut self, total: f64) -> Self {
        self.functions.values_mut().for_each(|function| function.scale(total / self.total));
        Self { total, ..self }
    }

    pub(crate) fn time_of(&self, name: &str) -> f64 {
        self.functions.get(name).map_or(0.0, |function| function.ns)
    }

    pub(super) fn time_in(&self, kind: Kind) -> f64 {
        self.functions.values().filter(|function| function.kind == kind).map(|function| function.ns).sum()
    }

    /// Each sample falls in the function or not, so their number is binomial.
    pub(super) fn variance_of(&self, name: &str) -> f64 {
        self.time_of(name) * (self.total - self.time_of(name)).max(0.0) / self.samples.max(1.0)
    }

    pub(super) fn lack_of_symbols(&self) -> Option<String> {
        (self.time_in(Kind::Unnamed) > UNNAMED_SHARE * self.total).then(|| {
            "The program has no symbols, so its functions cannot be named. Build it without -s or strip, or with \
             CARGO_PROFILE_BENCH_STRIP=none, and run lanebench diff again."
                .into()
        })
    }
}
