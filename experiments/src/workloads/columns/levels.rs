//! Counting and decoding definition levels, each by itself.

use super::stream::{run_stream, run_windows};
use crate::abi::{Interface, steps};
use crate::workloads::columns::synthetic::{self, MAX_LEVEL, NULL_PATTERN, NULL_RATIO, PAGE_ROWS, ROWS, WRITER};
use crate::workloads::floor;
use crate::{Axis, Case, Checked, Context, Refusal, Result, Runner, Trial, Variant, Workload};
use lanebench_kernels::column::{Bitmap, DecodeError, Hybrid, WINDOW};
use lanebench_kernels::{level_count, level_decode};
use lanebench_oracle::columns::encode::{hybrid, level_width, pack};

/// One column's levels in every form that a kernel reads.
pub(super) struct Levels {
    max_level: u8,
    bytes: Vec<u8>,
    packed: Vec<u8>,
    pages: Vec<Vec<u8>>,
    /// How many rows of each window are present.
    counts: Vec<usize>,
    /// Each page as a bitmap.
    words: Vec<u64>,
}

fn unknown_form() -> Refusal {
    Refusal::Skipped("this workload does not know the kernel's form".into())
}

impl Levels {
    pub(super) fn new(levels: &[u32], max_level: u8, case: &Case) -> Self {
        let width = level_width(max_level);
        let is_present = |level: &u32| *level == u32::from(max_level);
        let word = |levels: &[u32]| levels.iter().rev().fold(0, |word, level| word << 1 | u64::from(is_present(level)));
        Self {
            max_level,
            counts: levels.chunks(WINDOW).map(|window| window.iter().copied().filter(is_present).count()).collect(),
            words: levels.chunks(PAGE_ROWS).flat_map(|page| page.chunks(64).map(word)).collect(),
            bytes: levels.iter().map(|&level| level as u8).collect(),
            packed: pack(levels.iter().copied(), width),
            pages: levels.chunks(PAGE_ROWS).map(|page| hybrid(page, width, synthetic::writer(case))).collect(),
        }
    }

    fn generate(case: &Case, context: &Context) -> Self {
        let max_level = case.count(MAX_LEVEL.name) as u8;
        Self::new(&synthetic::levels(case, max_level, &mut context.rng()), max_level, case)
    }

    pub(super) fn open_count(&self, variant: &Variant) -> Checked<Runner<'_>> {
        let max_level = self.max_level;
        let built_in = variant.code_as::<level_count::LevelCounter>();
        let loaded = variant.code_as::<steps::CountLevels>();
        Ok(Box::new(move |turn| {
            // A count is one number, so all are kept, and all verified.
            let mut windows = self.bytes.chunks(WINDOW).enumerate();
            let mut counts = turn.untimed(|| vec![0; self.counts.len()]);
            run_windows(turn, "the count of window", &self.counts, &mut counts, |_, counts| {
                for (out, (index, window)) in counts.iter_mut().zip(&mut windows) {
                    *out = match (built_in, loaded) {
                        (_, Some(kernel)) => kernel.call(window, max_level),
                        (Some(level_count::LevelCounter::Bytes(count)), _) => count(window, max_level),
                        (Some(level_count::LevelCounter::Packed(count)), _) => {
                            count(&self.packed[index * WINDOW / 8 * level_width(max_level)..], window.len(), max_level)?
                        }
                        _ => return Err(unknown_form()),
                    };
                }
                Ok(())
            })
        }))
    }

    /// A loaded kernel gets a byte for each level, and built-in ones may take them packed.
    fn count_floor(&self, has_loaded: bool) -> Runner<'_> {
        Box::new(move |_| {
            floor::load(if has_loaded { &self.bytes } else { &self.packed });
            Ok(())
        })
    }

    /// A loaded kernel gives a byte for each level, and built-in ones may give a bit.
    fn decode_floor(&self, has_loaded: bool) -> Runner<'_> {
        let mut out = [0; WINDOW];
        Box::new(move |_| {
            self.pages.iter().for_each(|page| floor::load(page));
            floor::store_through(&mut out, self.bytes.len() / if has_loaded { 1 } else { 8 });
            Ok(())
        })
    }

    fn for_windows(
        &self,
        mut decode: impl FnMut(&mut Hybrid<'_>, usize) -> std::result::Result<(), DecodeError>,
    ) -> Checked<()> {
        for (page, levels) in self.pages.iter().zip(self.bytes.chunks(PAGE_ROWS)) {
            let mut stream = Hybrid::levels(page, self.max_level);
            levels.chunks(WINDOW).try_for_each(|window| decode(&mut stream, window.len()))?;
        }
        Ok(())
    }

    pub(super) fn open_decode(&self, variant: &Variant) -> Checked<Runner<'_>> {
        if let Some(kernel) = variant.code_as::<steps::DecodeLevels>() {
            // A user's kernel keeps no state, so it takes a page at a time.
            let mut page = vec![0; PAGE_ROWS];
            return Ok(Box::new(move |turn| {
                run_windows(turn, "row", &self.bytes, &mut page, |first, out| {
                    // SAFETY: the page was encoded from as many levels as `out` takes.
                    unsafe { kernel.call(&self.pages[first / PAGE_ROWS], level_width(self.max_level), out) };
                    Ok(())
                })
            }));
        }
        match variant.kernel() {
            level_decode::LevelDecoder::Bytes(fill) => Ok(Box::new(move |turn| {
                run_stream(turn, "row", &self.bytes, |sink| {
                    let mut cache = [0; WINDOW];
                    self.for_windows(|stream, rows| fill(stream, &mut cache[..rows]).map(|()| sink(&cache[..rows])))
                })
            })),
            level_decode::LevelDecoder::Bitmap(fill) => Ok(Box::new(move |turn| {
                run_stream(turn, "bitmap word", &self.words, |sink| {
                    let mut bitmap = Bitmap::default();
                    self.for_windows(|stream, rows| {
                        fill(stream, self.max_level, rows, &mut bitmap).map(|()| sink(bitmap.words()))
                    })
                })
            })),
            _ => Err(unknown_form()),
        }
    }
}

macro_rules! level_workload {
    ($workload:ident, $name:literal, $family:ident, $interface:ident, $open:ident, $floor:ident, $floor_summary:literal) => {
        pub(crate) struct $workload;

        impl Workload for $workload {
            fn name(&self) -> &'static str {
                $name
            }

            fn axes(&self) -> Vec<Axis> {
                vec![NULL_RATIO, WRITER, MAX_LEVEL, NULL_PATTERN, ROWS]
            }

            fn variants(&self) -> Vec<Variant> {
                [Variant::from_registry($family::VARIANTS), vec![floor::variant($floor_summary)]].concat()
            }

            fn starter_axes(&self) -> &'static [&'static str] {
                &["null_ratio = [\"4%\", \"30%\"]"]
            }

            fn interface(&self) -> Option<Interface> {
                Some(Interface::$interface)
            }

            fn memory(&self, case: &Case, _variants: usize) -> usize {
                synthetic::memory(case)
            }

            fn prepare(&self, case: &Case, context: &Context, visit: &mut dyn FnMut(Trial<'_>)) -> Result<()> {
                let levels = Levels::generate(case, context);
                let open = |variant: &Variant| {
                    if variant.is_floor { Ok(levels.$floor(context.has_loaded)) } else { levels.$open(variant) }
                };
                visit(Trial::new(levels.bytes.len(), &open));
                Ok(())
            }
        }
    };
}

level_workload!(
    LevelCount,
    "level-count",
    level_count,
    CountLevels,
    open_count,
    count_floor,
    "only loads the levels: packed, or as bytes beside a kernel of yours"
);
level_workload!(
    LevelDecode,
    "level-decode",
    level_decode,
    DecodeLevels,
    open_decode,
    decode_floor,
    "only loads the runs and stores the levels: as bits, or as bytes beside a kernel of yours"
);
