//! Where the workload's process and a kernel's leave inputs and answers for each other.

use crate::abi::custom::Shape;
use crate::abi::shared::SharedBytes;
use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

/// The most inputs in one round.
pub(super) const MOST_CALLS: usize = 512;
/// An exchange starts with the number of its slots, and room for their list.
pub(super) const FIRST_PLACE: usize = 64 + MOST_CALLS * size_of::<Slot>();

/// One input, and the places of its answers.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C)]
pub(super) struct Slot {
    pub(super) seed: u64,
    /// How much of the user's file the case has.
    pub(super) data_len: usize,
    pub(super) start: usize,
    pub(super) input_len: usize,
    pub(super) output_len: usize,
    pub(super) items: usize,
    /// How much of its room the reference filled.
    pub(super) expected_len: usize,
    pub(super) has_reference: usize,
}

/// The memory of a slot.
pub(super) struct Parts<'d> {
    pub(super) input: &'d mut [u8],
    pub(super) expected: &'d mut [u8],
    pub(super) actual: &'d mut [u8],
    pub(super) written: &'d mut usize,
}

/// So that what follows starts on a cache line.
pub(super) fn padded(len: usize) -> usize {
    len.next_multiple_of(64)
}

impl Slot {
    pub(super) fn shape(&self) -> Shape {
        Shape { input_len: self.input_len, output_len: self.output_len, items: self.items }
    }

    fn expected_room(&self) -> usize {
        self.has_reference * self.output_len
    }

    pub(super) fn end(&self) -> usize {
        self.start + padded(self.input_len) + padded(self.expected_room()) + padded(self.output_len) + 64
    }
}

pub(super) struct Exchange(pub(super) SharedBytes);

impl Exchange {
    pub(super) fn parts(&mut self, slot: &Slot) -> Parts<'_> {
        let mut rest = &mut self.0.first(slot.end())[slot.start..];
        let mut take = |len: usize| &mut rest.split_off_mut(..padded(len)).expect("the slot has room for it")[..len];
        Parts {
            input: take(slot.input_len),
            expected: take(slot.expected_room()),
            actual: take(slot.output_len),
            written: bytemuck::from_bytes_mut(take(size_of::<usize>())),
        }
    }

    /// Makes these the slots of a round.
    pub(super) fn post(&mut self, slots: &[Slot]) {
        let (count, list) = self.0.first(FIRST_PLACE).split_at_mut(64);
        count[..8].copy_from_slice(&slots.len().to_ne_bytes());
        bytemuck::cast_slice_mut(list)[..slots.len()].copy_from_slice(slots);
    }

    pub(super) fn posted(&mut self) -> Vec<Slot> {
        let (count, list) = self.0.first(FIRST_PLACE).split_at(64);
        let slots = bytemuck::cast_slice::<_, Slot>(list)[..bytemuck::pod_read_unaligned(&count[..8])].to_vec();
        // One mapping for them all.
        self.0.first(slots.last().map_or(0, Slot::end));
        slots
    }
}
