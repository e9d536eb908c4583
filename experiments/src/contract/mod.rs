//! Examples from the whole of what `lanebench.h` allows, on which a loaded kernel is checked whatever is swept.
//!
//! An example is a number, which picks everything but its length, and a size. So a failure shrinks by trying the same
//! number at smaller sizes.

mod joins;
mod readers;
mod steps;

use crate::abi::Interface;
use crate::{Case, Checked, Code, Result};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

/// The most bytes of a buffer that are saved with a failure.
const SAVED_BYTES: usize = 256;

/// Counts that overflow 8 and 16 bits. Each contract has inputs with so many of each thing that a kernel may count.
const OVERFLOWS: [usize; 2] = [259, 65_539];

/// One input of a contract.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Example {
    /// Picks its parameters and its values.
    pub number: usize,
    /// Its rows.
    pub size: usize,
}

type Run<'a> = Box<dyn Fn(&Code) -> Checked<()> + 'a>;

/// An example with its right answer worked out.
pub struct Test<'a> {
    /// Its parameters.
    pub case: Case,
    /// What else tells it from others.
    pub remark: String,
    /// The user's file, as far as the example has it.
    pub data: &'a [u8],
    /// Its buffers in hexadecimal, a line each.
    pub saved: Vec<String>,
    /// Calls a kernel, in that kernel's process.
    pub run: Run<'a>,
    /// Judges what `run` left, where that takes the user's own code.
    pub verify: Box<dyn Fn() -> Result<Checked<()>> + 'a>,
}

impl<'a> Test<'a> {
    pub(crate) fn new(case: Case, run: impl Fn(&Code) -> Checked<()> + 'a) -> Self {
        Self {
            case,
            remark: String::new(),
            data: &[],
            saved: Vec::new(),
            run: Box::new(run),
            verify: Box::new(|| Ok(Ok(()))),
        }
    }

    pub(crate) fn save(&mut self, name: &str, bytes: &[u8]) {
        self.saved.push(saved(name, bytes));
    }
}

fn saved(name: &str, bytes: &[u8]) -> String {
    let digit = |nibble: u8| char::from(b"0123456789abcdef"[usize::from(nibble)]);
    let shown: String = bytes.iter().take(SAVED_BYTES).flat_map(|byte| [digit(byte >> 4), digit(byte & 15)]).collect();
    format!("{name}, {} bytes: {shown}{}", bytes.len(), if bytes.len() > SAVED_BYTES { "..." } else { "" })
}

/// What a kernel must get right.
pub trait Contract {
    /// Those that a check tries.
    fn examples(&self) -> Vec<Example>;
    /// Whether some of them were too slow to prepare.
    fn is_cut_short(&self) -> bool {
        false
    }
    /// `None` if there is no such input.
    fn prepare(&self, example: Example) -> Result<Option<Test<'_>>>;
}

/// Every length up to `dense`, which covers each tail of two of the widest vectors. Then those around each power of
/// two up to `longest`, where counters wrap and blocks end; past ten thousand only a few.
pub fn lengths(dense: usize, longest: usize) -> Vec<usize> {
    let around = (7..14).flat_map(|power| [(1 << power) - 1, 1 << power, (1 << power) + 1]);
    let longer = around.chain([20_003, 70_001, 1_100_003, 4_300_001]).filter(|&len| len > dense && len <= longest);
    (0..=dense).chain(longer).collect()
}

/// The choices of one example.
struct Draw(Pcg64Mcg);

impl Draw {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(&mut self.0).expect("there is a choice")
    }

    fn below(&mut self, end: usize) -> usize {
        self.0.random_range(0..end)
    }

    fn chance(&mut self, share: f64) -> bool {
        self.0.random_bool(share)
    }

    /// Bytes as a bug likes them: all zeros, all ones, only a sign, or anything.
    fn bytes(&mut self, len: usize) -> Vec<u8> {
        let kind = self.below(12);
        let byte = |at: usize| match kind {
            0 => 0,
            1 => 0xff,
            2 => 0x80 * u8::from(at == 0),
            3 => 0x80 * u8::from(at + 1 == len),
            _ => self.0.random(),
        };
        (0..len).map(byte).collect()
    }

    /// Values from `next`, in runs that are all short, or of any length up to a long one.
    fn runs(&mut self, count: usize, mut next: impl FnMut(&mut Self) -> u32) -> Vec<u32> {
        let longest = self.pick(&[1, 1, 3, 20, 300, 40_000]);
        let mut values = Vec::with_capacity(count);
        while values.len() < count {
            let len = if longest > 1 && self.chance(0.5) { 1 + self.below(longest) } else { 1 };
            values.extend(std::iter::repeat_n(next(self), len.min(count - values.len())));
        }
        values
    }
}

/// The contract of one of the header's own interfaces.
struct Fixed {
    seed: u64,
    examples: fn() -> Vec<Example>,
    make: fn(Example, &mut Draw) -> Test<'static>,
}

impl Contract for Fixed {
    fn examples(&self) -> Vec<Example> {
        (self.examples)()
    }

    fn prepare(&self, example: Example) -> Result<Option<Test<'_>>> {
        Ok(Some((self.make)(example, &mut Draw(Pcg64Mcg::seed_from_u64(self.seed ^ (example.number as u64) << 24)))))
    }
}

/// An example for each of `sizes`, numbered in turn.
fn numbered(sizes: impl IntoIterator<Item = usize>) -> Vec<Example> {
    sizes.into_iter().enumerate().map(|(number, size)| Example { number, size }).collect()
}

/// Each size so many times in a row, so that a parameter which cycles with the number meets them all.
fn each_times(sizes: Vec<usize>, times: usize) -> impl Iterator<Item = usize> {
    sizes.into_iter().flat_map(move |size| std::iter::repeat_n(size, times))
}

fn kernel<K: Copy + 'static>(code: &Code) -> K {
    *code.downcast_ref().expect("a library is loaded for its contract's interface")
}

pub(crate) fn of_interface(interface: Interface, seed: u64) -> Box<dyn Contract> {
    Box::new(match interface {
        Interface::Unpack => Fixed { seed, examples: steps::unpack_examples, make: steps::unpack },
        Interface::CountLevels => Fixed { seed, examples: steps::count_examples, make: steps::count },
        Interface::DecodeLevels => Fixed { seed, examples: steps::decode_examples, make: steps::decode },
        Interface::Scatter => Fixed { seed, examples: steps::scatter_examples, make: steps::scatter },
        Interface::Decompress => Fixed { seed, examples: steps::decompress_examples, make: steps::decompress },
        Interface::DecompressZstd => Fixed { seed, examples: steps::zstd_examples, make: steps::zstd },
        Interface::Tuples => Fixed { seed, examples: readers::examples, make: readers::tuples },
        Interface::Arrays => Fixed { seed, examples: readers::examples, make: readers::arrays },
        Interface::Scan => Fixed { seed, examples: readers::examples, make: readers::queries },
        Interface::Join => Fixed { seed, examples: joins::examples, make: joins::join },
        Interface::CustomWorkload | Interface::CustomKernel => unreachable!("a custom workload has its own"),
    })
}
