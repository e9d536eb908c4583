//! The 8-byte bucket: an address, then hash bits, then two flags. Zero means empty.

/// An outer join has matched this row.
pub(crate) const MATCHED: u64 = 1 << 63;
/// The address field leads to a list of duplicates.
pub(crate) const DUPLICATES: u64 = 1 << 62;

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

    /// Whether every address up to `last` fits. One with a tagged top byte does not.
    pub(crate) fn holds(self, last: usize) -> bool {
        last as u64 <= self.address_mask()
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
    fn synthetic_addresses_fit_only_where_they_should() {
        for (address, narrow, wide) in [
            (0x0000_7fff_ffff_ffff, true, true),
            (0x0000_ffff_ffff_ffff, true, true),
            (0x0001_0000_0000_0000, false, true),
            (0x01ff_ffff_ffff_ffff, false, true),
            (0x0b00_7fff_0000_1000, false, false),
        ] {
            assert_eq!((Format::NARROW.holds(address), Format::WIDE.holds(address)), (narrow, wide), "{address:#x}");
        }
    }

    #[test]
    fn address_tag_and_flags_share_no_bit() {
        for (format, bits) in [(Format::NARROW, 14), (Format::WIDE, 5)] {
            assert_eq!(format.tag_bits(), bits);
            assert_eq!(format.place_tag((1 << bits) - 1), format.tag_mask());
            assert_eq!(format.address_mask() ^ format.tag_mask() ^ MATCHED ^ DUPLICATES, u64::MAX);
        }
    }
}
