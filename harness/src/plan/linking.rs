//! Where code lies, and whether two files hold the same code.

use crate::files::digest;
use object::{Object, ObjectSection, ObjectSegment, SectionFlags, SectionKind};
use std::path::Path;

/// Where a loop lies against cache lines and the decoder's windows can move its time by a tenth. So code is linked
/// behind each of these paddings, in bytes: every 16-byte place in a 64-byte line twice.
pub(crate) const PADDINGS: [usize; 8] = [0, 528, 1056, 1584, 2112, 2640, 3168, 3696];
pub(crate) const PADDING_SYMBOL: &str = "lanebench_padding";

/// Assembly for so many bytes of code that is never run. Linkers put unlikely code before all other, hot code too.
pub(crate) fn padding(bytes: usize) -> String {
    let section = ".section .text.unlikely,\"ax\",%progbits";
    let stack_note = ".section .note.GNU-stack,\"\",%progbits";
    format!("{section}\n.p2align 6\n.globl {PADDING_SYMBOL}\n{PADDING_SYMBOL}:\n.skip {}\n{stack_note}\n", 64 + bytes)
}

/// The addresses of the line and column numbers that Rust keeps for its panics, which move with any comment above
/// them. Each pair ends a record of three words: the address of a source file's name, its length, and the pair.
fn panic_positions(file: &object::File<'_>) -> Vec<u64> {
    let bytes_at = |address: u64, len: u64| file.segments().find_map(|part| part.data_range(address, len).ok()?);
    let position = |(address, relocation): (u64, object::Relocation)| {
        let len = u64::from_le_bytes(bytes_at(address + 8, 8)?.try_into().ok()?);
        let name = bytes_at(relocation.addend().try_into().ok()?, len)?;
        name.strip_suffix(&[0]).unwrap_or(name).ends_with(b".rs").then_some(address + 16)
    };
    file.dynamic_relocations().into_iter().flatten().filter_map(position).collect()
}

/// A digest of the instructions and the data in these files, without their names and paths.
pub(crate) fn code_digest<'p>(paths: impl IntoIterator<Item = &'p Path>) -> String {
    let of_file = |path: &Path| {
        let bytes = std::fs::read(path).unwrap_or_default();
        let Ok(file) = object::File::parse(&*bytes) else { return digest(&bytes) };
        // All that is loaded, but for notes: one of them is a digest of the whole file, debug information included.
        let is_loaded = |section: &object::Section<'_, '_>| match section.flags() {
            SectionFlags::Elf { sh_flags } => {
                sh_flags & u64::from(object::elf::SHF_ALLOC) != 0 && section.kind() != SectionKind::Note
            }
            _ => section.kind() != SectionKind::Debug,
        };
        let positions = panic_positions(&file);
        let describe = |section: object::Section<'_, '_>| {
            let mut data = section.data().unwrap_or_default().to_vec();
            for start in positions.iter().filter_map(|address| address.checked_sub(section.address())) {
                data.iter_mut().skip(start as usize).take(8).for_each(|byte| *byte = 0);
            }
            format!("{} {}", section.size(), digest(&data))
        };
        Some(file.sections().filter(is_loaded).map(describe).collect::<String>())
            .filter(|all| !all.is_empty())
            .unwrap_or(digest(&bytes))
    };
    digest(paths.into_iter().map(of_file).collect::<String>().as_bytes())
}
