//! Makes a function count its calls, at nearly full speed, on x86-64.
//!
//! Its first five bytes become a jump to a detour. The detour adds one to a count, runs the instructions that the jump
//! displaced, and jumps back. Detour and count lie in the unused ends of pages that the file maps anyway. Only a
//! running process's memory is changed, and never a file.

use super::code::Instruction;
use super::image::PAGE;
use super::profile::Function;
use crate::process::samples::Counter;

const JUMP: [u8; 1] = [0xe9];
const JUMP_BYTES: u64 = 5;
/// `inc QWORD [rip + ...]`
const INCREMENT: [u8; 3] = [0x48, 0xff, 0x05];
/// Room for the increment, two long instructions and the jump back.
const DETOUR_BYTES: u64 = 64;

/// Code that will lie at `start`.
struct Assembly {
    start: u64,
    bytes: Vec<u8>,
}

impl Assembly {
    /// An instruction that holds the distance from its own end to `target`, between `head` and `tail`.
    fn push_relative(&mut self, head: &[u8], target: u64, tail: &[u8]) -> Option<()> {
        let end = self.start + (self.bytes.len() + head.len() + 4 + tail.len()) as u64;
        let distance = i32::try_from(target.wrapping_sub(end) as i64).ok()?;
        self.bytes.extend([head, &distance.to_le_bytes(), tail].concat());
        Some(())
    }

    /// An instruction from elsewhere, changed so that it still means the same.
    fn push_moved(&mut self, Instruction { address, bytes, target, .. }: &Instruction) -> Option<()> {
        match (&bytes[..], *target) {
            (_, None) => self.bytes.extend(bytes),
            // Short jumps have long forms.
            (&[short @ 0x70..=0x7f, _], Some(target)) => self.push_relative(&[0x0f, short + 0x10], target, &[])?,
            (&[0xeb, _], Some(target)) => self.push_relative(&JUMP, target, &[])?,
            (_, Some(target)) => {
                let distance = (target.wrapping_sub(address + bytes.len() as u64) as i32).to_le_bytes();
                let place = bytes.windows(4).position(|four| four == distance)?;
                self.push_relative(&bytes[..place], target, &bytes[place + 4..])?;
            }
        }
        Some(())
    }
}

/// `None` if there is no room, or the function's start cannot be moved.
pub(crate) fn for_calls_of(function: &Function) -> Option<Counter> {
    let (home, code) = function.home.as_ref().zip(function.code()).filter(|_| cfg!(target_arch = "x86_64"))?;
    let entry = home.symbol.addresses.start;
    let segments = &home.image.segments;
    let spare_after = |end: u64, bytes: u64| {
        let start = end.next_multiple_of(PAGE).checked_sub(bytes).filter(|&start| start >= end)?;
        segments.iter().all(|segment| segment.end <= start || segment.start >= start + bytes).then_some(start)
    };
    let start = spare_after(segments.iter().find(|segment| segment.contains(&entry))?.end, DETOUR_BYTES)?;
    let count = spare_after(segments.iter().map(|segment| segment.end).max()?, 8)?;
    let displaced = code.with_padding.partition_point(|instruction| instruction.address < entry + JUMP_BYTES);
    let last = &code.with_padding[..displaced].last()?;
    let back = last.address + last.bytes.len() as u64;
    if back < entry + JUMP_BYTES
        || code.instructions.iter().any(|instruction| instruction.jump.is_some_and(|target| target < back))
    {
        return None;
    }
    let mut detour = Assembly { start, bytes: Vec::new() };
    detour.push_relative(&INCREMENT, count, &[])?;
    code.with_padding[..displaced].iter().try_for_each(|instruction| detour.push_moved(instruction))?;
    detour.push_relative(&JUMP, back, &[])?;
    let mut jump = Assembly { start: entry, bytes: Vec::new() };
    jump.push_relative(&JUMP, start, &[])?;
    let base = home.image.base();
    let patches = [detour, jump].map(|patch| (patch.start - base, patch.bytes));
    Some(Counter { file: home.file.clone(), patches, offset: count - base })
}
