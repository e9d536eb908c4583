//! Bytes that a process shares with those that it starts afterwards.

use memmap2::{MmapMut, MmapOptions};
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;

/// A file in memory that can grow. The processes that share it take turns, so only one touches it at a time.
pub(crate) struct SharedBytes {
    file: File,
    map: MmapMut,
}

impl SharedBytes {
    pub(crate) fn new() -> io::Result<Self> {
        let file = rustix::fs::memfd_create("lanebench", rustix::fs::MemfdFlags::CLOEXEC)?.into();
        Ok(Self { file, map: MmapMut::map_anon(0)? })
    }

    /// Its first `len` bytes, which start on a page. It grows if it has fewer.
    pub(crate) fn first(&mut self, len: usize) -> &mut [u8] {
        if len > self.map.len() {
            self.map = self.grow(len).unwrap_or_else(|_| lanebench_oracle::out_of_memory(len));
        }
        &mut self.map[..len]
    }

    fn grow(&self, len: usize) -> io::Result<MmapMut> {
        if self.file.metadata()?.len() < len as u64 {
            self.file.set_len(len as u64)?;
        }
        // SAFETY: the file never shrinks, and the other processes write it only while this one waits for them.
        unsafe { MmapOptions::new().populate().map_mut(&self.file) }
    }

    /// A name by which this process can open it.
    pub(crate) fn path(&self) -> String {
        format!("/dev/fd/{}", self.file.as_raw_fd())
    }
}
