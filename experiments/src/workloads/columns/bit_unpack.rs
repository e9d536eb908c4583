//! Bit-unpacking by itself, a window at a time as in a reader.

use super::stream::run_windows;
use super::synthetic::{self, ROWS};
use crate::abi::{Interface, steps};
use crate::workloads::arena::Arena;
use crate::workloads::{floor, peers};
use crate::{Axis, Case, Context, Result, Runner, Trial, Variant, Workload};
use lanebench_kernels::bit_unpack;
use lanebench_kernels::column::WINDOW;
use lanebench_oracle::columns::encode::pack;
use rand::RngExt;

const BIT_WIDTH: Axis = Axis::count("bit_width", (0, 32), "12", "bits per value");
const LOOKUP: Axis = Axis::choice("lookup", &["off", "on"], "whether values index a dictionary of up to 2^20 entries");

pub(crate) struct BitUnpack;

struct Packed {
    width: usize,
    bytes: Vec<u8>,
    /// Empty without the lookup.
    dictionary: Vec<u32>,
    expected: Vec<u32>,
    arena: Arena,
}

impl Packed {
    fn open(&self, variant: &Variant) -> Runner<'_> {
        if variant.is_floor {
            return Box::new(move |turn| {
                let mut out = self.arena.place(turn.placement);
                for first in (0..self.expected.len()).step_by(WINDOW) {
                    let rows = WINDOW.min(self.expected.len() - first);
                    floor::load(&self.bytes[first / 8 * self.width..][..rows * self.width / 8]);
                    floor::store(&mut out[..4 * rows]);
                }
                Ok(())
            });
        }
        let built_in = variant.code_as::<bit_unpack::Unpacker>();
        let loaded = variant.code_as::<steps::Unpack>();
        let dictionary = &self.dictionary[..];
        Box::new(move |turn| {
            let mut bytes = self.arena.place(turn.placement);
            run_windows(turn, "row", &self.expected, bytemuck::cast_slice_mut(&mut bytes), |first, out| {
                let packed = &self.bytes[first / 8 * self.width..];
                match built_in {
                    Some(kernel) if dictionary.is_empty() => kernel.unpack(packed, self.width, out)?,
                    Some(kernel) => kernel.look_up(packed, self.width, dictionary, out)?,
                    None => loaded.expect("it is one or the other").call(packed, self.width, out),
                }
                if built_in.is_none() && !dictionary.is_empty() {
                    out.iter_mut().for_each(|value| *value = dictionary[*value as usize]);
                }
                Ok(())
            })
        })
    }
}

impl Workload for BitUnpack {
    fn name(&self) -> &'static str {
        "bit-unpack"
    }

    fn axes(&self) -> Vec<Axis> {
        vec![BIT_WIDTH, LOOKUP, ROWS]
    }

    fn variants(&self) -> Vec<Variant> {
        let floor = floor::variant("only loads the packed bytes and stores the values, with no lookup");
        [Variant::from_registry(bit_unpack::VARIANTS), vec![peers::PARQUET_CRATE.variant(), floor]].concat()
    }

    fn starter_axes(&self) -> &'static [&'static str] {
        &["bit_width = [7, 12]"]
    }

    fn interface(&self) -> Option<Interface> {
        Some(Interface::Unpack)
    }

    fn memory(&self, case: &Case, _variants: usize) -> usize {
        synthetic::memory(case)
    }

    fn prepare(&self, case: &Case, context: &Context, visit: &mut dyn FnMut(Trial<'_>)) -> Result<()> {
        let width = case.count(BIT_WIDTH.name);
        let rows = case.count(ROWS.name);
        let looks_up = case.name(LOOKUP.name) == "on";
        let mut rng = context.rng();
        let limit = 1_u64 << if looks_up { width.min(20) } else { width };
        let dictionary: Vec<u32> = (0..if looks_up { limit } else { 0 }).map(|_| rng.random()).collect();
        let values: Vec<u32> = (0..rows).map(|_| rng.random_range(0..limit) as u32).collect();
        let expected = values.iter().map(|&value| if looks_up { dictionary[value as usize] } else { value }).collect();
        let bytes = pack(values.iter().copied(), width);
        let packed = Packed { width, bytes, dictionary, expected, arena: Arena::new(4 * WINDOW) };
        visit(Trial { bytes: Some(packed.bytes.len()), ..Trial::new(rows, &|variant| Ok(packed.open(variant))) });
        Ok(())
    }
}
