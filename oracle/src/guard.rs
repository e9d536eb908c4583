//! Buffers that border on pages which fault, so that a kernel's stray read or write stops it at once.

use bytemuck::Pod;
use memmap2::MmapMut;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range};
use std::sync::Mutex;

/// A multiple of every page size in use.
const GUARD: usize = 1 << 16;

/// Inputs of up to this many items are checked against both borders.
const SMALL: usize = 10_000;

/// The end of a buffer that touches a guard. Only one can, unless it fills whole pages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Border {
    /// Catches any access past the last byte.
    End,
    /// Catches any access before the first.
    Start,
}

impl Border {
    /// The borders to try on an input of this size.
    pub fn for_items(items: usize) -> &'static [Self] {
        if items <= SMALL { &[Self::End, Self::Start] } else { &[Self::End] }
    }
}

/// A live buffer's name, the addresses of its bytes, and those of its whole mapping.
type Region = (&'static str, Range<usize>, Range<usize>);

static REGIONS: Mutex<Vec<Region>> = Mutex::new(Vec::new());

/// What a fault at `address` did, and to which buffer. It neither blocks nor allocates, so that a
/// signal handler can call it.
pub fn explain_fault(address: usize) -> Option<[&'static str; 2]> {
    let regions = REGIONS.try_lock().ok()?;
    let (name, bytes, _) = regions.iter().find(|(.., mapping)| mapping.contains(&address))?;
    let deed = match address {
        _ if address < bytes.start => "it read or wrote before the start of its buffer ",
        _ if address >= bytes.end => "it read or wrote past the end of its buffer ",
        _ => "it wrote to its input ",
    };
    Some([deed, name])
}

/// A copy of some values between two guards. `WRITABLE` tells an output from an input.
pub struct Guarded<T, const WRITABLE: bool> {
    map: MmapMut,
    bytes: Range<usize>,
    element: PhantomData<T>,
}

/// A read-only copy.
pub type Input<T> = Guarded<T, false>;
/// A writable copy.
pub type Output<T> = Guarded<T, true>;

impl<T: Pod, const WRITABLE: bool> Guarded<T, WRITABLE> {
    /// `name` is what a message calls the buffer.
    pub fn new(name: &'static str, values: &[T], border: Border) -> Self {
        let len = size_of_val(values);
        let room = size_of_val(values).next_multiple_of(GUARD);
        let mut map = MmapMut::map_anon(room + 2 * GUARD).unwrap_or_else(|_| crate::out_of_memory(room));
        let start = GUARD + if border == Border::End { room - len } else { 0 };
        map[start..start + len].copy_from_slice(bytemuck::cast_slice(values));
        let inside = if WRITABLE { libc::PROT_READ | libc::PROT_WRITE } else { libc::PROT_READ };
        for (offset, len, access) in
            [(0, GUARD, libc::PROT_NONE), (GUARD, room, inside), (GUARD + room, GUARD, libc::PROT_NONE)]
        {
            // SAFETY: the range is whole pages of this mapping, and only `bytes` is ever touched again.
            assert_eq!(unsafe { libc::mprotect(map.as_mut_ptr().add(offset).cast(), len, access) }, 0, "mprotect");
        }
        let base = map.as_ptr().addr();
        REGIONS.lock().expect("no holder panics").push((
            name,
            base + start..base + start + len,
            base..base + map.len(),
        ));
        Self { map, bytes: start..start + len, element: PhantomData }
    }
}

impl<T, const WRITABLE: bool> Drop for Guarded<T, WRITABLE> {
    fn drop(&mut self) {
        let base = self.map.as_ptr().addr();
        REGIONS.lock().expect("no holder panics").retain(|(.., mapping)| mapping.start != base);
    }
}

impl<T: Pod, const WRITABLE: bool> Deref for Guarded<T, WRITABLE> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.map[self.bytes.clone()])
    }
}

impl<T: Pod> DerefMut for Output<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.map[self.bytes.clone()])
    }
}

impl AsRef<[u8]> for Input<u8> {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

/// A guarded copy that can stand in for a page's bytes.
pub fn guarded_bytes(name: &'static str, bytes: &[u8], border: Border) -> bytes::Bytes {
    bytes::Bytes::from_owner(Input::new(name, bytes, border))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fault_is_put_down_to_its_buffer() {
        let input = Input::new("packed", &[1_u32, 2, 3], Border::End);
        let start = input.as_ptr().addr();
        assert_eq!((&input[..], (start + 12) % 4096), (&[1, 2, 3][..], 0));
        for (address, deed) in [(start - 1, "before"), (start, "its input"), (start + 12, "past")] {
            // Another test may hold the list for a moment.
            let found = (0..1_000_000).find_map(|_| explain_fault(address)).unwrap();
            assert!(found[0].contains(deed) && found[1] == "packed");
        }
    }
}
