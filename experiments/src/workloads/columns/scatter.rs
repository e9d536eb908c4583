//! Moving dense values to their rows, by itself.

use crate::abi::{Interface, steps};
use crate::workloads::arena::Arena;
use crate::workloads::columns::scan::lone_layout;
use crate::workloads::columns::synthetic::{self, NULL_PATTERN, NULL_RATIO, ROWS, TUPLE_WIDTH};
use crate::workloads::floor;
use crate::{Axis, Case, Checked, Context, Result, Runner, Trial, Turn, Variant, Workload};
use lanebench_kernels::column::{Bitmap, Layout, Tuples, WINDOW};
use lanebench_kernels::scatter;

use lanebench_oracle::columns::TupleCheck;
use lanebench_oracle::guard::Border;
use rand::RngExt;
use std::hint::black_box;

const VALUE_SIZE: Axis = Axis::count("value_size", (4, 16), "4", "bytes per value: 4, 8 or 16");

const STARTS: usize = 61;

pub(crate) struct Scatter;

/// A window in the forms that the built-in kernels and the header take.
struct Window<'a> {
    built_in: scatter::Window<'a>,
    levels: &'a [u8],
    present: &'a [u64],
    values: &'a [u8],
}

/// Has `fill` write each window into the same tuples.
#[inline(always)]
fn run_windows(
    turn: &mut Turn<'_>,
    windows: &[Window<'_>],
    layout: Layout,
    tuples: &mut [u8],
    fill: impl Fn(&Window<'_>, &mut [u8]) -> Checked<()>,
) -> Checked<()> {
    let audited = turn.audited(windows.len());
    let mut check = turn.untimed(|| TupleCheck::new(layout, WINDOW, Border::End));
    for (index, window) in windows.iter().enumerate() {
        if audited.contains(&index) {
            turn.untimed(|| tuples.copy_from_slice(check.blank()));
        }
        fill(window, black_box(tuples))?;
        if audited.contains(&index) {
            turn.verify(|| {
                check.blank().copy_from_slice(tuples);
                check.compare_window(index * WINDOW, window.levels, window.values)
            })?;
        }
    }
    turn.untimed(|| drop(check));
    Ok(())
}

impl Workload for Scatter {
    fn name(&self) -> &'static str {
        "scatter"
    }

    fn axes(&self) -> Vec<Axis> {
        vec![NULL_RATIO, TUPLE_WIDTH, VALUE_SIZE, NULL_PATTERN, ROWS]
    }

    fn variants(&self) -> Vec<Variant> {
        [Variant::from_registry(scatter::VARIANTS), vec![floor::variant("only stores one byte in each tuple")]].concat()
    }

    fn starter_axes(&self) -> &'static [&'static str] {
        &["null_ratio = [\"4%\", \"30%\"]"]
    }

    fn interface(&self) -> Option<Interface> {
        Some(Interface::Scatter)
    }

    fn memory(&self, case: &Case, _variants: usize) -> usize {
        synthetic::memory(case)
    }

    fn prepare(&self, case: &Case, context: &Context, visit: &mut dyn FnMut(Trial<'_>)) -> Result<()> {
        let width = case.count(TUPLE_WIDTH.name);
        let size = case.count(VALUE_SIZE.name);
        let mut rng = context.rng();
        let layout = match lone_layout(width, 0, size) {
            Ok(layout) if size.is_power_of_two() => layout,
            Ok(_) => return Trial::skip("values have 4, 8 or 16 bytes", visit),
            Err(reason) => return Trial::skip(&reason, visit),
        };
        let levels: Vec<u8> = synthetic::levels(case, 1, &mut rng).iter().map(|&level| level as u8).collect();
        let parts: Vec<&[u8]> = levels.chunks(WINDOW).collect();
        let bitmaps: Vec<_> =
            parts.iter().map(|levels| Bitmap::from_rows(levels.iter().map(|&level| level > 0))).collect();
        // One buffer serves every window, since in a reader it is always in the cache. Each starts at another value.
        let buffer: Vec<u8> = (0..(WINDOW + STARTS) * size).map(|_| rng.random()).collect();
        let values = |window: usize| &buffer[window % STARTS * size..][..WINDOW * size];
        let windows = &parts
            .iter()
            .zip(&bitmaps)
            .enumerate()
            .map(|(index, (&levels, bitmap))| Window {
                built_in: scatter::Window::new(levels, bitmap, values(index)).expect("made from the same levels"),
                levels,
                present: bitmap.words(),
                values: &values(index)[..size * levels.iter().filter(|&&level| level > 0).count()],
            })
            .collect::<Vec<_>>();
        let arena = &Arena::new(WINDOW * width);

        let open = |variant: &Variant| -> Checked<Runner<'_>> {
            if variant.is_floor {
                return Ok(Box::new(move |turn| {
                    let mut tuples = arena.place(turn.placement);
                    for window in windows {
                        black_box(&mut tuples[..window.levels.len() * width])
                            .chunks_exact_mut(width)
                            .for_each(|tuple| tuple[0] = 1);
                    }
                    Ok(())
                }));
            }
            if let Some(kernel) = variant.code_as::<steps::Scatter>() {
                return Ok(Box::new(move |turn| {
                    run_windows(turn, windows, layout, &mut arena.place(turn.placement), |window, tuples| {
                        // SAFETY: all three were made from the same levels.
                        unsafe { kernel.call(window.levels, window.present, window.values, layout, tuples) };
                        Ok(())
                    })
                }));
            }
            let kernel: scatter::Scatterer = variant.kernel();
            Ok(Box::new(move |turn| {
                run_windows(turn, windows, layout, &mut arena.place(turn.placement), |window, tuples| {
                    Ok(kernel(&window.built_in, &mut Tuples::new(tuples, layout))?)
                })
            }))
        };
        visit(Trial::new(levels.len(), &open).sharing_all_memory());
        Ok(())
    }
}
