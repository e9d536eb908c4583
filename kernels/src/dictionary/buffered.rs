//! Impala's dictionary decoder: a pending repeat, or a buffer of 128 looked-up values.

use crate::bit_unpack::scalar::{look_up, value_at};
use crate::column::{DecodeError, Hybrid, Result, Run, Strided};
use bytemuck::Pod;

const BUFFER: usize = 128;

/// What is decoded and not yet handed out.
#[derive(Clone, Copy, Default)]
pub(crate) struct Pending {
    /// Copies left of the buffer's first value.
    repeats: usize,
    next: usize,
    end: usize,
}

pub(crate) struct Decoder<'a, T> {
    dictionary: Vec<T>,
    stream: Hybrid<'a>,
    pub(crate) pending: Pending,
    buffer: [T; BUFFER],
}

impl<'a, T: Pod> Decoder<'a, T> {
    pub(crate) fn new(dictionary: Vec<T>) -> Self {
        Self { dictionary, stream: Hybrid::default(), pending: Pending::default(), buffer: [T::zeroed(); BUFFER] }
    }

    pub(crate) fn start(&mut self, stream: Hybrid<'a>) {
        (self.stream, self.pending) = (stream, Pending::default());
    }

    /// `GetNextValue`.
    #[inline(always)]
    pub(crate) fn next_value(&mut self) -> Result<T> {
        match self.pending.pop(&self.buffer) {
            Some(value) => Ok(value),
            None => self.refill_and_pop(),
        }
    }

    /// [`Self::next_value`] for a caller that holds [`Self::pending`] in a local.
    #[inline(always)]
    pub(crate) fn next_value_from(&mut self, pending: &mut Pending) -> Result<T> {
        if let Some(value) = pending.pop(&self.buffer) {
            return Ok(value);
        }
        let value = self.refill_and_pop();
        *pending = self.pending;
        value
    }

    #[inline(never)]
    fn refill_and_pop(&mut self) -> Result<T> {
        self.refill()?;
        self.pending.pop(&self.buffer).ok_or(DecodeError::BadIndex)
    }

    #[inline(always)]
    fn refill(&mut self) -> Result<()> {
        self.pending = match self.stream.peek()? {
            Run::Repeated(index) => {
                self.buffer[0] = *self.dictionary.get(index as usize).ok_or(DecodeError::BadIndex)?;
                Pending { repeats: self.stream.take(usize::MAX)?.1, next: 0, end: 0 }
            }
            Run::Literal { packed, next } => {
                let mut end = self.stream.left.min(BUFFER);
                let width = self.stream.width;
                if look_up(packed, width, next, &self.dictionary, Strided::dense(&mut self.buffer[..end])).is_err() {
                    // Reading ahead may meet padding. Keep what precedes it; fail only if it is asked for.
                    end = (0..end)
                        .take_while(|index| (value_at(packed, width, next + index) as usize) < self.dictionary.len())
                        .count();
                    if end == 0 {
                        return Err(DecodeError::BadIndex);
                    }
                }
                Pending { repeats: 0, next: 0, end: self.stream.take(end)?.1 }
            }
        };
        Ok(())
    }

    /// `GetNextValues`: whole runs and multiples of 32 go straight to `out`, tails through the buffer.
    #[inline(never)]
    pub(crate) fn next_values(&mut self, mut out: Strided<'_, T>) -> Result<()> {
        let mut done = 0;
        let len = out.len();
        while done < len {
            let Pending { repeats, next, end } = self.pending;
            let wanted = len - done;
            if repeats > 0 {
                let count = repeats.min(wanted);
                let value = self.buffer[0];
                out.slice(done..done + count).fill_with(|_| value);
                self.pending.repeats -= count;
                done += count;
            } else if next < end {
                let count = (end - next).min(wanted);
                out.slice(done..done + count).copy_from(&self.buffer[next..], |value| value);
                self.pending.next += count;
                done += count;
            } else if let Run::Literal { packed, next } = self.stream.peek()?
                && wanted >= self.stream.left.min(32)
            {
                let count = self.stream.take(if wanted >= self.stream.left { wanted } else { wanted / 32 * 32 })?.1;
                look_up(packed, self.stream.width, next, &self.dictionary, out.slice(done..done + count))?;
                done += count;
            } else {
                self.refill()?;
            }
        }
        Ok(())
    }

    pub(crate) fn skip(&mut self, count: usize) -> Result<()> {
        let repeats = self.pending.repeats.min(count);
        let literals = (self.pending.end - self.pending.next).min(count - repeats);
        self.pending.repeats -= repeats;
        self.pending.next += literals;
        self.stream.skip(count - repeats - literals)
    }
}

impl Pending {
    #[inline(always)]
    fn pop<T: Copy>(&mut self, buffer: &[T; BUFFER]) -> Option<T> {
        if self.repeats > 0 {
            self.repeats -= 1;
            Some(buffer[0])
        } else if self.next < self.end {
            self.next += 1;
            // The mask stands in for C++'s unchecked index: `end` is at most `BUFFER`.
            Some(buffer[(self.next - 1) % BUFFER])
        } else {
            None
        }
    }
}
