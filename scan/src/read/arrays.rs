//! The slots that the kernels wrote, as Arrow's arrays.

use super::group::Loaded;
use super::strings;
use super::types::precision_and_scale;
use crate::error::{Readable, Unreadable};
use crate::file::column::Column;
use crate::memory::Block;
use crate::predicate::Form;
use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, BooleanArray, make_array};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};
use arrow_data::ArrayData;
use arrow_schema::{DataType, TimeUnit};
use bytemuck::Pod;
use lanebench_kernels::column::{ValueType, widen};
use std::sync::Arc;

const MILLISECONDS_IN_A_DAY: i64 = 86_400_000;

/// The form in which the kernels read a column for an array of this type, unless they cannot.
pub fn form_for(column: &Column, data_type: &DataType) -> Option<Form> {
    let is_decimal = precision_and_scale(data_type).is_some();
    match (column.stored_type().ok().filter(|_| column.item_levels.is_empty())?, data_type) {
        (ValueType::Boolean, DataType::Boolean) => Some(Form::Compared),
        (ValueType::Int96, DataType::Timestamp(unit, _)) => Some(Form::Instant(match unit {
            TimeUnit::Second => 1_000_000_000,
            TimeUnit::Millisecond => 1_000_000,
            TimeUnit::Microsecond => 1000,
            TimeUnit::Nanosecond => 1,
        })),
        (ValueType::Fixed(..=16), DataType::FixedSizeBinary(_) | DataType::Float16) => Some(Form::Spelt),
        (ValueType::Fixed(_), DataType::FixedSizeBinary(_))
        | (ValueType::String, DataType::Utf8View | DataType::BinaryView) => {
            Some(Form::Compared).filter(|form| matches!(form.value_type(column), Ok(ValueType::String)))
        }
        (ValueType::Fixed(_) | ValueType::String, _) if is_decimal => Some(Form::Compared),
        (ValueType::Bits32 | ValueType::Bits64, _) if data_type.primitive_width().is_some_and(|width| width <= 16) => {
            Some(Form::Compared)
        }
        _ => None,
    }
}

/// The bytes of a slot in the kernels' arrays.
pub(super) fn slot_size(value_type: ValueType) -> usize {
    if matches!(value_type, ValueType::Bits32 | ValueType::Bits64) { value_type.slot_size() } else { 16 }
}

/// One column of one batch, as the kernels have left it.
pub(super) struct Slots<'s> {
    pub(super) block: Block,
    pub(super) validity: &'s [u64],
    pub(super) rows: usize,
    pub(super) value_type: ValueType,
}

fn mapped<From: Pod, To: Pod>(slots: &[u8], map: impl Fn(From) -> To) -> Buffer {
    let slots: &[From] = bytemuck::cast_slice(slots);
    let mut block = Block::new(slots.len() * size_of::<To>());
    bytemuck::cast_slice_mut(block.as_mut()).iter_mut().zip(slots).for_each(|(out, &slot)| *out = map(slot));
    block.freeze(usize::MAX).into()
}

/// Signed integers in so many bytes each.
fn resized<From: Pod + Into<i128>>(slots: &[u8], width: usize) -> Buffer {
    match width {
        1 => mapped(slots, |slot: From| slot.into() as i8),
        2 => mapped(slots, |slot: From| slot.into() as i16),
        4 => mapped(slots, |slot: From| slot.into() as i32),
        8 => mapped(slots, |slot: From| slot.into() as i64),
        _ => mapped(slots, |slot: From| -> i128 { slot.into() }),
    }
}

fn widened<From: Pod + Into<i64>>(slots: &[u8]) -> Buffer {
    let mut block = Block::new(slots.len() / size_of::<From>() * size_of::<i128>());
    widen::<From>(bytemuck::cast_slice(slots), bytemuck::cast_slice_mut(block.as_mut()));
    block.freeze(usize::MAX).into()
}

/// A NULL's slot holds whatever was there, which may come from another file.
fn clear_nulls<Slot: Pod>(slots: &mut [u8], validity: &[u64]) {
    for (slots, &valid) in bytemuck::cast_slice_mut::<u8, Slot>(slots).chunks_mut(64).zip(validity) {
        let mut nulls = !valid & u64::MAX >> (64 - slots.len());
        while nulls != 0 {
            slots[nulls.trailing_zeros() as usize] = Slot::zeroed();
            nulls &= nulls - 1;
        }
    }
}

impl Slots<'_> {
    fn nulls(&mut self) -> Option<NullBuffer> {
        let (validity, size) = (&self.validity[..self.rows.div_ceil(64)], slot_size(self.value_type));
        if validity[..self.rows / 64].iter().all(|&word| word == u64::MAX)
            && validity.get(self.rows / 64).is_none_or(|last| last.count_ones() as usize == self.rows % 64)
        {
            return None;
        }
        let slots = &mut self.block.as_mut()[..self.rows * size];
        match size {
            4 => clear_nulls::<u32>(slots, validity),
            8 => clear_nulls::<u64>(slots, validity),
            _ => clear_nulls::<u128>(slots, validity),
        }
        Some(NullBuffer::new(BooleanBuffer::new(Buffer::from_slice_ref(validity), 0, self.rows)))
    }

    /// A few rows are copied, so that they do not hold a whole batch's memory.
    fn into_buffer(self) -> Buffer {
        let (len, bytes) = (self.rows * slot_size(self.value_type), self.block.as_ref());
        if 4 * len < bytes.len() { mapped(&bytes[..len], |byte: u8| byte) } else { self.block.freeze(len).into() }
    }

    /// `buffers` gives the pages that strings point to.
    pub(super) fn into_array<'l>(
        mut self,
        data_type: &DataType,
        buffers: impl FnOnce() -> Vec<Option<&'l Loaded>>,
    ) -> Readable<ArrayRef> {
        let (nulls, rows, size) = (self.nulls(), self.rows, slot_size(self.value_type));
        let slots = &self.block.as_ref()[..rows * size];
        let values = match (self.value_type, data_type, data_type.primitive_width().unwrap_or(0)) {
            (ValueType::String, &DataType::FixedSizeBinary(len), _) => {
                let views = strings::array(self.into_buffer().into(), nulls.clone(), &buffers(), false)?;
                let zeros = vec![0; len as usize];
                views.as_binary_view().iter().flat_map(|bytes| bytes.unwrap_or(&zeros)).copied().collect()
            }
            (ValueType::String, ..) => {
                return strings::array(self.into_buffer().into(), nulls, &buffers(), *data_type == DataType::Utf8View);
            }
            (_, DataType::Boolean, _) => {
                let truths: &[u32] = bytemuck::cast_slice(slots);
                return Ok(Arc::new(BooleanArray::new(
                    BooleanBuffer::collect_bool(rows, |row| truths[row] != 0),
                    nulls,
                )));
            }
            (_, DataType::FixedSizeBinary(16), _) => mapped(slots, u128::swap_bytes),
            (_, &DataType::FixedSizeBinary(len), _) => {
                slots.chunks(size).flat_map(|slot| slot[..len as usize].iter().rev()).copied().collect()
            }
            (_, DataType::Float16, _) => mapped(slots, |slot: u128| (slot as u16).swap_bytes()),
            (ValueType::Bits32, DataType::Date64, _) => {
                mapped(slots, |days: i32| i64::from(days) * MILLISECONDS_IN_A_DAY)
            }
            (.., width) if width == size => self.into_buffer(),
            (ValueType::Bits32, _, 16) => widened::<i32>(slots),
            (ValueType::Bits64, _, 16) => widened::<i64>(slots),
            (ValueType::Bits32, _, width) => resized::<i32>(slots, width),
            (ValueType::Bits64, _, width) => resized::<i64>(slots, width),
            (.., width) => resized::<i128>(slots, width),
        };
        let data = ArrayData::builder(data_type.clone()).len(rows).add_buffer(values).nulls(nulls).build();
        data.map(make_array).map_err(|error| Unreadable::Damaged(error.to_string()))
    }
}
