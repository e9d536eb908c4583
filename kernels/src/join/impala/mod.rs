//! Tables of Impala's shape: 16 partitions of open-addressed 8-byte buckets. They differ only in
//! where the hash bits are kept.

mod directory;
mod index;
mod staged;
mod table;

pub(super) use staged::Staged;

use super::engine::{Design, Key, build, has_room};
use super::{Config, JoinError, JoinTable, Relation};

use bytemuck::Pod;
use std::marker::PhantomData;

/// `S` is the element of the array beside the buckets; with `()` the tag is in the pointer.
pub(super) struct Buckets<S, const WIDE_ADDRESS: bool>(PhantomData<S>);

pub(super) type Split = Buckets<u32, true>;
pub(super) type Tagged = Buckets<(), false>;

impl<S: ArrayTag, const WIDE_ADDRESS: bool> Design for Buckets<S, WIDE_ADDRESS> {
    const ADDRESS_BITS: u32 = match (S::BITS, WIDE_ADDRESS) {
        (0, true) => 57,
        (0, false) => 48,
        _ => usize::BITS,
    };
    type Table<'a, K: Key<'a>> = table::Partitioned<'a, K, S, WIDE_ADDRESS>;
}

/// An element of the array beside the buckets.
pub(super) trait ArrayTag: Pod + Eq + Send + Sync {
    const BITS: u32 = 8 * size_of::<Self>() as u32;

    #[inline(always)]
    fn from_tag(tag: u64) -> Self {
        bytemuck::pod_read_unaligned(&tag.to_le_bytes()[..size_of::<Self>()])
    }
}

impl<S: Pod + Eq + Send + Sync> ArrayTag for S {}

/// Builds the design if the rows' addresses leave it room, and `split` if not.
pub(super) fn or_split<'a, D: Design>(
    relation: Relation<'a>,
    config: &Config,
) -> Result<Box<dyn JoinTable<'a> + 'a>, JoinError> {
    builder_for::<D>(relation.bytes.as_ptr_range().end.addr())(relation, config)
}

fn builder_for<D: Design>(last_address: usize) -> super::Build {
    if has_room::<D>(last_address) { build::<D> } else { build::<Split> }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::join::KeyType;

    #[test]
    fn an_address_that_does_not_fit_falls_back_to_split() {
        let rows = Relation::new(&[1; 8], 8, KeyType::Bits32).unwrap();
        let tag_bits =
            |build: crate::join::Build| build(rows, &Config::default()).unwrap().census(rows).unwrap().tag_bits;
        for (address, tagged, tagged_57) in
            [(0x7fff_0000_0000, 14, 5), (1 << 48, 32, 5), (0x0b00_7fff_0000_0000, 32, 32)]
        {
            assert_eq!(tag_bits(builder_for::<Tagged>(address)), tagged);
            assert_eq!(tag_bits(builder_for::<Staged>(address)), tagged);
            assert_eq!(tag_bits(builder_for::<Buckets<(), true>>(address)), tagged_57);
        }
    }
}
