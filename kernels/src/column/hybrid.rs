//! Parquet's hybrid of repeated and bit-packed runs.

use super::{DecodeError, Result, load_word};

/// A position in a stream of runs. Kernels resume where the last call stopped.
#[derive(Clone, Copy, Debug, Default)]
pub struct Hybrid<'a> {
    /// Starts at the next header.
    pub(crate) rest: &'a [u8],
    pub(crate) width: usize,
    /// Values left in the current run.
    pub(crate) left: usize,
    pub(crate) run: Run<'a>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Run<'a> {
    Repeated(u32),
    /// `packed` reaches to the end of the stream, so that wide loads need no copy. `next` counts
    /// the values already taken from it.
    Literal {
        packed: &'a [u8],
        next: usize,
    },
}

impl Default for Run<'_> {
    fn default() -> Self {
        Run::Repeated(0)
    }
}

const MAX_RUN: usize = i32::MAX as usize;

impl<'a> Hybrid<'a> {
    /// Definition levels up to `max_level`. With 0, the stream is one endless run.
    pub fn levels(bytes: &'a [u8], max_level: u8) -> Self {
        let left = if max_level == 0 { usize::MAX } else { 0 };
        let width = (u8::BITS - max_level.leading_zeros()) as usize;
        Self { rest: bytes, width, left, run: Run::default() }
    }

    /// The values of a dictionary-encoded page: a width byte, then runs. A page of NULLs may lack both.
    pub fn indices(bytes: &'a [u8]) -> Result<Self> {
        match bytes.split_first() {
            None => Ok(Self::default()),
            Some((&width @ 0..=32, rest)) => Ok(Self { rest, width: width.into(), ..Self::default() }),
            Some(_) => Err(DecodeError::BadWidth),
        }
    }

    /// Bare bits, as one literal run.
    pub(crate) fn bits(packed: &'a [u8]) -> Self {
        Self { rest: &[], width: 1, left: packed.len() * 8, run: Run::Literal { packed, next: 0 } }
    }

    /// The current run, which has at least one value left.
    #[inline(always)]
    pub(crate) fn peek(&mut self) -> Result<Run<'a>> {
        if self.left == 0 {
            self.start_run()?;
        }
        Ok(self.run)
    }

    /// Consumes up to `most` values of one run. Returns the run as it stood, and how many.
    #[inline(always)]
    pub(crate) fn take(&mut self, most: usize) -> Result<(Run<'a>, usize)> {
        let run = self.peek()?;
        let count = self.left.min(most);
        self.left -= count;
        if let Run::Literal { next, .. } = &mut self.run {
            *next += count;
        }
        Ok((run, count))
    }

    pub(crate) fn skip(&mut self, mut count: usize) -> Result<()> {
        while count > 0 {
            count -= self.take(count)?.1;
        }
        Ok(())
    }

    #[inline(always)]
    fn start_run(&mut self) -> Result<()> {
        let (header, body) = match self.rest {
            [byte @ 0..0x80, body @ ..] => (usize::from(*byte), body),
            long => long_header(long)?,
        };
        let count = header >> 1;
        if count == 0 {
            return Err(DecodeError::BadRun);
        }
        if header & 1 == 0 {
            let size = self.width.div_ceil(8);
            self.rest = body.get(size..).ok_or(DecodeError::Truncated)?;
            let value = load_word(body, 0) & ((1 << (size * 8)) - 1);
            if value >> self.width != 0 {
                return Err(DecodeError::BadRun);
            }
            (self.left, self.run) = (count, Run::Repeated(value as u32));
            return Ok(());
        }
        if count > MAX_RUN / 8 {
            return Err(DecodeError::BadRun);
        }
        (self.left, self.rest) = match body.get(count * self.width..) {
            Some(rest) => (count * 8, rest),
            // Some writers cut the last run short. It is an error only if the missing part is needed.
            None if body.len() * 8 >= self.width => (body.len() * 8 / self.width, &[][..]),
            None => return Err(DecodeError::Truncated),
        };
        self.run = Run::Literal { packed: body, next: 0 };
        Ok(())
    }
}

/// A ULEB128 of at most 32 bits, and what follows it.
#[inline]
fn long_header(bytes: &[u8]) -> Result<(usize, &[u8])> {
    let mut header = 0;
    for index in 0..5 {
        let byte = *bytes.get(index).ok_or(DecodeError::Truncated)?;
        header |= usize::from(byte & 0x7f) << (7 * index);
        if byte < 0x80 && header >> 32 == 0 {
            return Ok((header, &bytes[index + 1..]));
        }
    }
    Err(DecodeError::BadRun)
}
