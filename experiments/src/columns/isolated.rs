//! The steps of a reader, each by itself. All work a window at a time, as they do in a reader.

use super::encode::{hybrid, level_width, pack};
use super::scan::{Arena, lone_layout};
use super::synthetic::{self, MAX_LEVEL, NULL_PATTERN, NULL_RATIO, PAGE_ROWS, ROWS, TUPLE_WIDTH, WRITER};
use crate::workload::{Entry, kernel_named};
use crate::{Axis, Cell, Contestant, Context, Entrant, Refusal, Result, Role, Trial, Workload};
use lanebench_kernels::column::{Bitmap, DecodeError, Hybrid, Tuples, WINDOW};
use lanebench_kernels::{bit_unpack, level_count, level_decode, scatter};
use parquet::util::bit_util::BitReader;
use rand::RngExt;
use std::hint::black_box;

type Decoded<T> = std::result::Result<T, DecodeError>;

/// Checks what `produce` hands to its sink against `expected`, then times it with an idle sink.
pub(super) fn enter_stream<'a, T: Clone + PartialEq>(
    expected: &[T],
    produce: impl Fn(usize, &mut dyn FnMut(&[T])) -> Decoded<()> + 'a,
) -> Entry<'a> {
    let mut actual = Vec::new();
    produce(0, &mut |part| actual.extend_from_slice(part)).map_err(Refusal::wrong)?;
    Refusal::unless(actual == expected, "the output")?;
    Ok(Contestant::new(move |placement| produce(placement, &mut |part| _ = black_box(part)).expect("verified")))
}

/// One column's levels in every form that a kernel reads.
pub(super) struct Levels {
    max_level: u8,
    bytes: Vec<u8>,
    packed: Vec<u8>,
    pages: Vec<Vec<u8>>,
}

impl Levels {
    pub(super) fn new(levels: &[u32], max_level: u8, cell: &Cell) -> Self {
        let width = level_width(max_level);
        let pages = levels.chunks(PAGE_ROWS).map(|page| hybrid(page, width, synthetic::writer(cell))).collect();
        Self {
            max_level,
            bytes: levels.iter().map(|&level| level as u8).collect(),
            packed: pack(levels.iter().copied(), width),
            pages,
        }
    }

    fn generate(cell: &Cell, context: &Context) -> Self {
        let max_level = cell.count(MAX_LEVEL.name) as u8;
        Self::new(&synthetic::levels(cell, max_level, &mut context.rng()), max_level, cell)
    }

    pub(super) fn enter_count(&self, variant: &str) -> Entry<'_> {
        let (kernel, max_level) = (kernel_named(level_count::VARIANTS, variant)?, self.max_level);
        let expected: Vec<usize> = self
            .bytes
            .chunks(WINDOW)
            .map(|window| window.iter().filter(|&&level| level == max_level).count())
            .collect();
        enter_stream(&expected, move |_, sink| {
            for (index, window) in self.bytes.chunks(WINDOW).enumerate() {
                sink(&[match kernel {
                    level_count::Kernel::Bytes(count) => count(window, max_level),
                    level_count::Kernel::Packed(count) => {
                        count(&self.packed[index * WINDOW / 8 * level_width(max_level)..], window.len(), max_level)?
                    }
                    _ => return Err(DecodeError::BadRequest),
                }]);
            }
            Ok(())
        })
    }

    fn for_windows(&self, mut decode: impl FnMut(&mut Hybrid<'_>, &[u8]) -> Decoded<()>) -> Decoded<()> {
        self.pages.iter().zip(self.bytes.chunks(PAGE_ROWS)).try_for_each(|(page, levels)| {
            let mut stream = Hybrid::levels(page, self.max_level);
            levels.chunks(WINDOW).try_for_each(|window| decode(&mut stream, window))
        })
    }

    pub(super) fn enter_decode(&self, variant: &str) -> Entry<'_> {
        match kernel_named(level_decode::VARIANTS, variant)? {
            level_decode::Kernel::Bytes(fill) => enter_stream(&self.bytes, move |_, sink| {
                let mut cache = [0; WINDOW];
                self.for_windows(|stream, window| {
                    fill(stream, &mut cache[..window.len()]).map(|()| sink(&cache[..window.len()]))
                })
            }),
            level_decode::Kernel::Bitmap(fill) => {
                let word = |levels: &[u8]| {
                    levels.iter().rev().fold(0, |word, &level| word << 1 | u64::from(level == self.max_level))
                };
                let expected: Vec<u64> =
                    self.bytes.chunks(PAGE_ROWS).flat_map(|page| page.chunks(64).map(word)).collect();
                enter_stream(&expected, move |_, sink| {
                    let mut bitmap = Bitmap::default();
                    self.for_windows(|stream, window| {
                        fill(stream, self.max_level, window.len(), &mut bitmap).map(|()| sink(bitmap.words()))
                    })
                })
            }
            _ => Err(Refusal::Skipped("this workload does not know the kernel's output".into())),
        }
    }
}

macro_rules! level_workload {
    ($workload:ident, $name:literal, $family:ident, $enter:ident) => {
        pub(crate) struct $workload;

        impl Workload for $workload {
            fn name(&self) -> &'static str {
                $name
            }

            fn axes(&self) -> Vec<Axis> {
                vec![NULL_RATIO, WRITER, MAX_LEVEL, NULL_PATTERN, ROWS]
            }

            fn entrants(&self) -> Vec<Entrant> {
                Entrant::from_registry($family::VARIANTS)
            }

            fn memory(&self, cell: &Cell, _contestants: usize) -> usize {
                synthetic::memory(cell)
            }

            fn prepare(&self, cell: &Cell, context: &Context, visit: &mut dyn FnMut(Trial<'_>)) -> Result<()> {
                let levels = Levels::generate(cell, context);
                visit(Trial::new(levels.bytes.len(), &|variant| levels.$enter(variant)));
                Ok(())
            }
        }
    };
}
level_workload!(LevelCount, "level-count", level_count, enter_count);
level_workload!(LevelDecode, "level-decode", level_decode, enter_decode);

const BIT_WIDTH: Axis = Axis::count("bit_width", (0, 32), "12", "bits per value");
const LOOKUP: Axis = Axis::choice("lookup", &["off", "on"], "whether values index a dictionary of up to 2^20 entries");
const PARQUET_PEER: &str = "parquet-crate";

pub(crate) struct BitUnpack;

impl Workload for BitUnpack {
    fn name(&self) -> &'static str {
        "bit-unpack"
    }

    fn axes(&self) -> Vec<Axis> {
        vec![BIT_WIDTH, LOOKUP, ROWS]
    }

    fn entrants(&self) -> Vec<Entrant> {
        let peer = Entrant::portable(PARQUET_PEER, Role::Peer, "the parquet crate's BitReader, then a checked lookup");
        [Entrant::from_registry(bit_unpack::VARIANTS), vec![peer]].concat()
    }

    fn memory(&self, cell: &Cell, _contestants: usize) -> usize {
        synthetic::memory(cell)
    }

    fn prepare(&self, cell: &Cell, context: &Context, visit: &mut dyn FnMut(Trial<'_>)) -> Result<()> {
        let (width, rows, looks_up) =
            (cell.count(BIT_WIDTH.name), cell.count(ROWS.name), cell.name(LOOKUP.name) == "on");
        let (mut rng, limit) = (context.rng(), 1_u64 << if looks_up { width.min(20) } else { width });
        let dictionary: Vec<u32> = (0..if looks_up { limit } else { 0 }).map(|_| rng.random()).collect();
        let values: Vec<u32> = (0..rows).map(|_| rng.random_range(0..limit) as u32).collect();
        let expected: Vec<u32> =
            values.iter().map(|&value| if looks_up { dictionary[value as usize] } else { value }).collect();
        let (packed, arena, dictionary) =
            (&bytes::Bytes::from(pack(values, width)), &Arena::new(4 * WINDOW), &dictionary);
        let enter = |variant: &str| {
            let kernel =
                if variant == PARQUET_PEER { None } else { Some(kernel_named(bit_unpack::VARIANTS, variant)?) };
            enter_stream(&expected, move |placement, sink| {
                let (mut bytes, mut peer) = (arena.place(placement), BitReader::new(packed.clone()));
                for first in (0..rows).step_by(WINDOW) {
                    let (packed, out) = (
                        &packed[first / 8 * width..],
                        &mut bytemuck::cast_slice_mut(&mut bytes)[..WINDOW.min(rows - first)],
                    );
                    match kernel {
                        Some(kernel) if looks_up => kernel.look_up(packed, width, dictionary, out)?,
                        Some(kernel) => kernel.unpack(packed, width, out)?,
                        None => {
                            peer.get_batch::<u32>(out, width);
                            out.iter_mut().filter(|_| looks_up).for_each(|value| *value = dictionary[*value as usize]);
                        }
                    }
                    sink(out);
                }
                Ok(())
            })
        };
        visit(Trial::new(rows, &enter));
        Ok(())
    }
}

const VALUE_SIZE: Axis = Axis::count("value_size", (4, 16), "4", "bytes per value: 4, 8 or 16");

pub(crate) struct Scatter;

impl Workload for Scatter {
    fn name(&self) -> &'static str {
        "scatter"
    }

    fn axes(&self) -> Vec<Axis> {
        vec![NULL_RATIO, TUPLE_WIDTH, VALUE_SIZE, NULL_PATTERN, ROWS]
    }

    fn entrants(&self) -> Vec<Entrant> {
        Entrant::from_registry(scatter::VARIANTS)
    }

    fn memory(&self, cell: &Cell, _contestants: usize) -> usize {
        synthetic::memory(cell)
    }

    fn prepare(&self, cell: &Cell, context: &Context, visit: &mut dyn FnMut(Trial<'_>)) -> Result<()> {
        let (width, size, mut rng) = (cell.count(TUPLE_WIDTH.name), cell.count(VALUE_SIZE.name), context.rng());
        let layout = match lone_layout(width, 0, size) {
            Ok(layout) if size.is_power_of_two() => layout,
            Ok(_) => return Trial::skip("values have 4, 8 or 16 bytes", visit),
            Err(reason) => return Trial::skip(&reason, visit),
        };
        let levels: Vec<u8> = synthetic::levels(cell, 1, &mut rng).iter().map(|&level| level as u8).collect();
        let bitmaps: Vec<Bitmap> =
            levels.chunks(WINDOW).map(|levels| Bitmap::from_rows(levels.iter().map(|&level| level > 0))).collect();
        // One buffer of values serves every window: in a reader it is always in the cache.
        let values: Vec<u8> = (0..WINDOW * size).map(|_| rng.random()).collect();
        let window =
            |(levels, bitmap)| scatter::Window::new(levels, bitmap, &values).expect("made from the same levels");
        let (windows, arena) =
            (&levels.chunks(WINDOW).zip(&bitmaps).map(window).collect::<Vec<_>>(), &Arena::new(WINDOW * width));
        let enter = |variant: &str| {
            let kernel = kernel_named(scatter::VARIANTS, variant)?;
            for (window, levels) in windows.iter().zip(levels.chunks(WINDOW)) {
                let (mut actual, mut expected) = (vec![0xf0; WINDOW * width], vec![0xf0; WINDOW * width]);
                kernel(window, &mut Tuples::new(&mut actual, layout)).map_err(Refusal::wrong)?;
                let mut dense = values.chunks_exact(size);
                for ((&level, actual), expected) in
                    levels.iter().zip(actual.chunks_exact(width)).zip(expected.chunks_exact_mut(width))
                {
                    expected[..size].copy_from_slice(if level > 0 {
                        dense.next().unwrap_or_default()
                    } else {
                        &actual[..size]
                    });
                    expected[width - 1] |= u8::from(level == 0);
                }
                Refusal::unless(actual == expected, "a tuple")?;
            }
            Ok(Contestant::new(move |placement| {
                let mut batch = arena.place(placement);
                windows.iter().for_each(|window| {
                    kernel(window, &mut Tuples::new(black_box(&mut batch), layout)).expect("verified")
                });
            }))
        };
        visit(Trial::new(levels.len(), &enter));
        Ok(())
    }
}
