//! The 8-byte bucket: an address, then hash bits, then two flags. Zero means empty.

use bytemuck::{Pod, Zeroable};

/// An outer join has matched this row.
const MATCHED: u64 = 1 << 63;
/// The address field leads to a list of duplicates.
const DUPLICATES: u64 = 1 << 62;

/// Its [`Format`] is the table's, and is not stored.
///
/// ```text
///  63        62           61 … 48 or 57   47 or 56 … 0
///  matched   duplicates   tag             address
/// ```
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(transparent)]
pub(crate) struct Bucket(u64);

impl Bucket {
    /// `tag` is in its place already.
    #[inline(always)]
    pub(crate) fn new(address: u64, tag: u64) -> Self {
        Self(address | tag)
    }

    #[inline(always)]
    pub(crate) fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline(always)]
    pub(crate) fn address(self, format: Format) -> u64 {
        self.0 & format.address_mask()
    }

    /// The tag, left in its place.
    #[inline(always)]
    pub(crate) fn tag(self, format: Format) -> u64 {
        self.0 & format.tag_mask()
    }

    #[inline(always)]
    pub(crate) fn has_duplicates(self) -> bool {
        self.0 & DUPLICATES != 0
    }

    /// The same tag, with the number of the first node of a list as the address.
    pub(crate) fn with_duplicates(self, node: u64, format: Format) -> Self {
        Self(self.tag(format) | DUPLICATES | node)
    }

    pub(crate) fn is_matched(self) -> bool {
        self.0 & MATCHED != 0
    }

    #[inline(always)]
    pub(crate) fn set_matched(&mut self) {
        self.0 |= MATCHED;
    }
}

/// Where the address ends and the tag begins.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Format {
    address_bits: u32,
}

impl Format {
    /// Impala's today: safe with five-level paging.
    pub(crate) const WIDE: Self = Self { address_bits: 57 };
    /// The ticket's.
    pub(crate) const NARROW: Self = Self { address_bits: 48 };

    #[inline(always)]
    pub(crate) fn address_mask(self) -> u64 {
        (1 << self.address_bits) - 1
    }

    pub(crate) fn tag_bits(self) -> u32 {
        62 - self.address_bits
    }

    /// Moves a tag of at most [`Self::tag_bits`] to its place.
    #[inline(always)]
    pub(crate) fn place_tag(self, tag: u64) -> u64 {
        tag << self.address_bits
    }

    #[inline(always)]
    pub(crate) fn tag_mask(self) -> u64 {
        !(MATCHED | DUPLICATES | self.address_mask())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn address_tag_and_flags_share_no_bit() {
        for (format, bits) in [(Format::NARROW, 14), (Format::WIDE, 5)] {
            assert_eq!(format.tag_bits(), bits);
            assert_eq!(format.place_tag((1 << bits) - 1), format.tag_mask());
            assert_eq!(format.address_mask() ^ format.tag_mask() ^ MATCHED ^ DUPLICATES, u64::MAX);
        }
    }
}
