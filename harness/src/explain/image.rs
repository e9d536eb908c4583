//! A program or a library on disk, as binutils read it: its functions, their instructions and their source lines.

use super::code::{Code, Instruction};
use crate::plan::tools::output_of;
use anyhow::{Context, Result};
use object::{Object, ObjectSegment, RelocationTarget};
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;

pub(super) const PAGE: u64 = 4096;

#[derive(Clone, Debug)]
pub(super) struct Symbol {
    pub(super) name: String,
    pub(super) addresses: Range<u64>,
}

/// One function in a source line's stack of inlined ones.
pub(super) struct Frame {
    pub(super) function: String,
    /// `scan.cc:12`, if there is debug information.
    pub(super) line: Option<String>,
}

#[derive(Default)]
pub(super) struct Image {
    pub(super) path: PathBuf,
    /// What is loaded, in the addresses that the file uses.
    pub(super) segments: Vec<Range<u64>>,
    /// Whether it names only the functions that it exports.
    pub(super) is_stripped: bool,
    symbols: BTreeMap<u64, Symbol>,
    /// The addresses that the loader writes into tables, through which Rust calls other functions.
    slots: HashMap<u64, u64>,
}

/// Without the marks that a compiler gives its copies of a function.
fn plain_name(name: &str) -> String {
    let ends = [" [clone ", ".llvm.", ".constprop.", ".isra.", ".part.", ".cold", ".lto_priv.", "@"];
    name[..ends.iter().filter_map(|end| name.find(end)).min().unwrap_or(name.len())].trim().into()
}

fn hex(text: &str) -> Option<u64> {
    u64::from_str_radix(text.trim().trim_start_matches("0x"), 16).ok()
}

fn symbols(path: &Path, flags: &[&str]) -> Result<BTreeMap<u64, Symbol>> {
    let listed = output_of(Command::new("nm").args(["-C", "-S", "--defined-only"]).args(flags).arg(path))?;
    let symbol = |line: &str| match line.splitn(4, ' ').collect::<Vec<_>>()[..] {
        [start, size, "t" | "T" | "w" | "W", name] => {
            Some(Symbol { name: plain_name(name), addresses: hex(start)?..hex(start)?.checked_add(hex(size)?)? })
        }
        _ => None,
    };
    // Of several names for one function, the last one is kept, which is the one with the fewest underscores.
    let mut all: Vec<Symbol> = listed.lines().filter_map(symbol).collect();
    all.sort_by_key(|symbol| !symbol.name.starts_with('_'));
    Ok(all.into_iter().map(|symbol| (symbol.addresses.start, symbol)).collect())
}

impl Image {
    /// One that is no file of machine code, such as the kernel's `[vdso]`, has no functions.
    pub(super) fn open(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).unwrap_or_default();
        let Ok(file) = object::File::parse(&bytes[..]) else {
            return Ok(Self { path: path.into(), ..Self::default() });
        };
        let is_stripped = file.symbols().next().is_none();
        let relative = file.dynamic_relocations().into_iter().flatten();
        let relative = relative.filter(|(_, relocation)| relocation.target() == RelocationTarget::Absolute);
        Ok(Self {
            path: path.into(),
            segments: file
                .segments()
                .map(|segment| segment.address()..segment.address().saturating_add(segment.size()))
                .collect(),
            is_stripped,
            symbols: symbols(path, if is_stripped { &["-D"] } else { &[] })
                .context("cannot read the names of functions; nm comes with binutils")?,
            slots: relative.map(|(slot, relocation)| (slot, relocation.addend() as u64)).collect(),
        })
    }

    /// The address at which its first page is loaded.
    pub(super) fn base(&self) -> u64 {
        self.segments.iter().map(|segment| segment.start / PAGE * PAGE).min().unwrap_or(0)
    }

    pub(super) fn symbol_at(&self, address: u64) -> Option<&Symbol> {
        Some(self.symbols.range(..=address).next_back()?.1).filter(|symbol| symbol.addresses.contains(&address))
    }

    pub(super) fn symbol_named(&self, name: &str) -> Option<&Symbol> {
        self.symbols
            .values()
            .filter(|symbol| symbol.name == name)
            .max_by_key(|candidate| candidate.addresses.end - candidate.addresses.start)
    }

    pub(super) fn symbol_after(&self, address: u64) -> Option<&Symbol> {
        Some(self.symbols.range(address..).next()?.1)
    }

    /// A line of objdump's: the address, the bytes and the text, with tabs between them.
    fn instruction(&self, line: &str, function: &Range<u64>) -> Option<Instruction> {
        let [address, bytes, text] = line.splitn(3, '\t').collect::<Vec<_>>()[..] else { return None };
        let address = hex(address.trim_end_matches(':'))?;
        // An address that it uses comes last, as `401136 <name>`, in a comment if it is not the operand itself.
        let (operation, label) = text.split_once(" <").unwrap_or((text, ""));
        let (operation, comment) = operation.split_once("# ").unwrap_or((operation, ""));
        let mut words: Vec<String> = operation.split_whitespace().map(String::from).collect();
        let target = hex(comment).or_else(|| hex(words.last().filter(|_| !label.is_empty())?));
        let real = target.map(|target| *self.slots.get(&target).unwrap_or(&target));
        let imported = label.contains('@').then(|| plain_name(label)).filter(|name| !name.contains("+0x"));
        let named = real.and_then(|real| self.symbols.get(&real)).map(|symbol| symbol.name.clone()).or(imported);
        let jump = target.filter(|target| comment.is_empty() && function.contains(target) && words[0] != "call");
        if target.is_some() && comment.is_empty() {
            let direction = jump.map(|target| if target <= address { "back" } else { "ahead" }.into());
            *words.last_mut()? = direction.or(named.clone()).unwrap_or("elsewhere".into());
        }
        // Where a function or a constant lies says nothing of the code.
        let is_address = |number: &str| {
            self.base() > 0
                && hex(number).is_some_and(|place| self.segments.iter().any(|segment| segment.contains(&place)))
        };
        let joined = words.join(" ").replace(" PTR ", " ");
        let mut text = String::new();
        for piece in joined.split_inclusive(|letter: char| !letter.is_alphanumeric()) {
            let number = piece.trim_end_matches(|letter: char| !letter.is_alphanumeric());
            if number.starts_with("0x") && (text.ends_with("rip+") || text.ends_with("rip-") || is_address(number)) {
                text = text.replace("rip+", "").replace("rip-", "")
                    + named.as_deref().unwrap_or("data")
                    + &piece[number.len()..];
            } else {
                text += piece;
            }
        }
        let bytes = bytes.split_whitespace().filter_map(|byte| u8::from_str_radix(byte, 16).ok()).collect();
        Some(Instruction { address, bytes, text, target, jump, callee: named.filter(|_| jump.is_none()) })
    }

    pub(super) fn disassemble(&self, addresses: &Range<u64>) -> Result<Code> {
        let mut command = Command::new("objdump");
        command.args(["-d", "-C", "--insn-width=16"]).args(cfg!(target_arch = "x86_64").then_some("-Mintel"));
        command.args([format!("--start-address={}", addresses.start), format!("--stop-address={}", addresses.end)]);
        let text = output_of(command.arg(&self.path))?;
        Ok(Code::new(text.lines().filter_map(|line| self.instruction(line, addresses)).collect()))
    }

    /// For each address, the functions that were inlined there, the innermost first, and then the one that holds them.
    pub(super) fn frames(&self, addresses: &[u64]) -> Vec<Vec<Frame>> {
        let mut command = Command::new("addr2line");
        command.args(["-a", "-f", "-i", "-C", "-s", "-e"]).arg(&self.path);
        let text = output_of(command.args(addresses.iter().map(|address| format!("{address:x}")))).unwrap_or_default();
        let mut stacks: Vec<Vec<Frame>> = Vec::new();
        let mut lines = text.lines();
        while let Some(line) = lines.next() {
            match stacks.last_mut().filter(|_| !line.starts_with("0x")) {
                None => stacks.push(Vec::new()),
                Some(stack) => {
                    let place = lines.next().and_then(|place| place.split(" (").next());
                    let line_of_source = place.filter(|place| !place.contains('?') && !place.ends_with(":0"));
                    stack.push(Frame { function: plain_name(line), line: line_of_source.map(String::from) });
                }
            }
        }
        stacks
    }
}
