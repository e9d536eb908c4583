//! Finite state entropy (RFC 8878, section 4.1): the distributions that a block describes, and their states.
//!
//! A table has `2^log` states, and a symbol has as many of them as its count. A state gives its symbol, and the next
//! state is its `base` plus some `bits` of the stream. Frequent symbols need few bits.

/// Match lengths have the most.
const MOST_SYMBOLS: usize = 53;
pub(super) const MOST_STATES: usize = 512;
/// The count of a symbol that is rarer than one state in the table. It gets one all the same.
const RARE: i16 = -1;

/// The counts of the symbols, which add up to `2^log`.
#[derive(Clone, Copy)]
pub(super) struct Distribution {
    pub(super) log: usize,
    counts: [i16; MOST_SYMBOLS],
}

#[derive(Clone, Copy, Default)]
pub(super) struct State {
    pub(super) symbol: u8,
    pub(super) bits: u8,
    pub(super) base: u16,
}

impl Distribution {
    pub(super) fn of(log: usize, listed: &[i16]) -> Self {
        let mut counts = [0; MOST_SYMBOLS];
        counts[..listed.len()].copy_from_slice(listed);
        Self { log, counts }
    }

    /// One state, which always gives `symbol`.
    pub(super) fn constant(symbol: usize) -> Self {
        Self { log: 0, counts: std::array::from_fn(|other| (other == symbol).into()) }
    }

    /// Reads a description from the start of `bytes`, and returns its length too.
    pub(super) fn read(bytes: &[u8], most_log: usize, symbols: usize) -> Option<(Self, usize)> {
        let peek = |position: usize| {
            let byte = |number: usize| i32::from(bytes.get(position / 8 + number).copied().unwrap_or(0));
            (byte(0) | byte(1) << 8 | byte(2) << 16) >> (position % 8)
        };
        let log = Some(5 + (peek(0) & 15) as usize).filter(|&log| log <= most_log)?;
        let (mut counts, mut symbol, mut position, mut left) = ([0; MOST_SYMBOLS], 0, 4, 1_i32 << log);
        while left > 0 {
            // The count plus one is at most `left + 1`. Where that leaves codes unused, the smallest values save a bit.
            let bits = (left + 1).ilog2() as usize + 1;
            let (half, unused) = (1 << (bits - 1), (1 << bits) - (left + 2));
            let (short, long) = (peek(position) & (half - 1), peek(position) & (2 * half - 1));
            let count = if short < unused || long < half { short } else { long - unused } - 1;
            position += bits - usize::from(short < unused);
            *counts[..symbols].get_mut(symbol)? = count as i16;
            (symbol, left) = (symbol + 1, left - count.abs());
            // After a zero, two bits count further zeros, and three means that two more bits follow.
            let mut has_zeros = count == 0;
            while has_zeros {
                let zeros = (peek(position) & 3) as usize;
                (symbol, position, has_zeros) = (symbol + zeros, position + 2, zeros == 3);
            }
        }
        (position <= 8 * bytes.len()).then_some((Self { log, counts }, position.div_ceil(8)))
    }

    /// Calls `visit` with each state's number and what it holds. Every next state is below `2^log`.
    #[inline(always)]
    pub(super) fn for_each_state(&self, mut visit: impl FnMut(usize, State)) {
        let size = 1 << self.log;
        // Rare symbols take the last states. The others are listed in order, and then dealt over the rest.
        let (mut symbols, mut listed) = ([0_u8; MOST_STATES], [0_u8; MOST_STATES + 16]);
        let (mut common, mut filled) = (size, 0);
        for (symbol, &count) in self.counts.iter().enumerate() {
            if count == RARE {
                common -= 1;
                symbols[common] = symbol as u8;
            } else {
                for start in (filled..filled + count as usize).step_by(16) {
                    listed[start..start + 16].fill(symbol as u8);
                }
                filled += count as usize;
            }
        }
        let (step, mut state) = (size / 2 + size / 8 + 3, 0);
        for &symbol in &listed[..filled] {
            while state >= common {
                state = (state + step) & (size - 1);
            }
            symbols[state % MOST_STATES] = symbol;
            state = (state + step) & (size - 1);
        }
        // A symbol's states are ranked from its count up to twice that. Shifting a rank until it reaches the table's
        // size gives the state's bits, and what then exceeds the size is its base.
        let mut hold = |state: usize, symbol: u8, rank: u32| {
            let bits = rank.leading_zeros() + self.log as u32 - 31;
            visit(state, State { symbol, bits: bits as u8, base: ((rank << bits) - size as u32) as u16 });
        };
        // Each rank of a frequent symbol waits for the one before, so they are given out from both ends at once.
        let mut lowest = [0_u32; 256];
        lowest.iter_mut().zip(self.counts).for_each(|(rank, count)| *rank = count.unsigned_abs().into());
        let mut highest = lowest.map(|count| 2 * count);
        for low in 0..size.div_ceil(2) {
            let [low, high] = [low, size - 1 - low].map(|state| state % MOST_STATES);
            let (rising, falling) = (&mut lowest[usize::from(symbols[low])], &mut highest[usize::from(symbols[high])]);
            hold(low, symbols[low], *rising);
            (*rising, *falling) = (*rising + 1, *falling - 1);
            hold(high, symbols[high], *falling);
        }
    }
}
