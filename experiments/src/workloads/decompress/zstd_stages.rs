//! The three stages of the zstd decoder, each by itself.

use super::pages::calls;
use super::zstd::{go_together, oracle, stored};
use super::{Codec, Decompression};
use crate::workloads::floor;
use crate::{Axis, Case, Checked, Context, InputError, Refusal, Result, Runner, Trial, Turn, Variant, Workload};
use lanebench_kernels::zstd::Stored;
use lanebench_kernels::zstd::stages::{self, DecodeLiterals, DecodeSequences, DecodedBlock, Execute};
use lanebench_oracle::mismatch;
use lanebench_oracle::zstd::{Block, Executed, execute};
use lanebench_scan::file::codec::Compressed;
use std::hint::black_box;

const GENERATED: Decompression = Decompression { codec: Codec::Zstd, reads_input: false };
/// With fewer of a stage's items for each byte than one in so many, its time would be that of reading headers.
const FEWEST_ITEMS: usize = 200;

#[derive(Clone, Copy)]
pub(crate) enum ZstdStage {
    Literals,
    Sequences,
    Execution,
}

/// A page, and what each stage must make of it.
struct TakenApart {
    blocks: Vec<Block>,
    executed: Executed,
}

/// The first two stages have no oracle of their own. What they give is right if the naive execution of it gives what
/// libzstd does.
fn take_apart(page: &Compressed, literals: DecodeLiterals, sequences: DecodeSequences) -> Result<TakenApart> {
    let (mut all_literals, mut all_sequences) = (Vec::new(), Vec::new());
    literals(&[stored(page)], &mut |_, literals| all_literals.push(literals.to_vec()));
    sequences(&[stored(page)], &mut |_, fields| all_sequences.push(fields.map(<[u32]>::to_vec)));
    let blocks = Vec::from_iter(
        all_literals.into_iter().zip(all_sequences).map(|(literals, fields)| Block { literals, fields }),
    );
    let executed = execute(&blocks).filter(|executed| executed.bytes == oracle(page));
    Ok(TakenApart { blocks, executed: executed.ok_or_else(|| InputError("the stages disagree with libzstd".into()))? })
}

fn declined() -> Refusal {
    Refusal::wrong("it declined a sound page")
}

/// Runs one of the first two stages, which calls back with each block's page and a way to compare it with the right one.
fn decode(
    (pages, parts): (&[Compressed], &[TakenApart]),
    turn: &mut Turn<'_>,
    stage: impl Fn(&[Stored<'_>], &mut dyn FnMut(usize, &dyn Fn(&Block) -> Checked<()>)) -> Option<()>,
) -> Checked<()> {
    let audited = turn.audited(pages.len());
    for numbers in calls(pages, go_together) {
        let both = [numbers.start, numbers.end - 1].map(|number| stored(&pages[number]));
        let (mut seen, mut outcome) = ([0; 2], Ok(()));
        stage(&both[..numbers.len()], &mut |page, compare| {
            if outcome.is_ok() && audited.contains(&(numbers.start + page)) {
                outcome = turn.verify(|| compare(&parts[numbers.start + page].blocks[seen[page]]));
            }
            seen[page] += 1;
        })
        .filter(|()| parts[numbers].iter().zip(seen).all(|(part, seen)| part.blocks.len() == seen))
        .ok_or_else(declined)?;
        outcome?;
    }
    Ok(())
}

/// Each page's blocks are copied with the clock stopped, which leaves them in the cache as decoding them would.
fn executor(parts: &[TakenApart], kernel: Execute) -> Runner<'_> {
    let decoded = |Block { literals, fields }: &Block| {
        DecodedBlock::new(literals, fields.each_ref().map(Vec::as_slice)).expect("the oracle has executed it")
    };
    let pages = Vec::from_iter(parts.iter().map(|part| Vec::from_iter(part.blocks.iter().map(decoded))));
    let mut copies = vec![DecodedBlock::default(); pages.iter().map(Vec::len).max().unwrap_or(0)];
    let mut out = room_for(parts);
    Box::new(move |turn| {
        let audited = turn.audited(parts.len());
        for (number, (blocks, TakenApart { executed, .. })) in pages.iter().zip(parts).enumerate() {
            let (copies, out) = (&mut copies[..blocks.len()], &mut out[..executed.bytes.len()]);
            turn.untimed(|| copies.iter_mut().zip(blocks).for_each(|(copy, block)| copy.copy_from(block)));
            kernel(copies, out).ok_or_else(declined)?;
            if audited.contains(&number) {
                turn.verify(|| mismatch::compare("byte", &executed.bytes, out))?;
            }
        }
        Ok(())
    })
}

/// For the longest page, and a word more.
fn room_for(parts: &[TakenApart]) -> Vec<u8> {
    vec![0; parts.iter().map(|part| part.executed.bytes.len() + 8).max().unwrap_or(0)]
}

impl ZstdStage {
    fn items(self, part: &TakenApart) -> usize {
        match self {
            Self::Literals => part.blocks.iter().map(|block| block.literals.len()).sum(),
            Self::Sequences | Self::Execution => part.executed.copies.len(),
        }
    }

    /// Raw literals are only copied, so they do not count.
    fn has_work_in(self, page: &Compressed, part: &TakenApart) -> bool {
        let is_coded = !matches!(self, Self::Literals) || stages::has_coded_literals(stored(page));
        is_coded && self.items(part) * FEWEST_ITEMS >= page.full_len
    }

    fn floor(self, parts: &[TakenApart]) -> Runner<'_> {
        // A step of 9 visits every entry of the table.
        let table: [u8; 256] = std::array::from_fn(|entry| (entry as u8).wrapping_add(9));
        // Words come from another buffer than they go to, so that no load waits for a store.
        let (mut out, mut copies) = (room_for(parts), Vec::new());
        let earlier = vec![1; out.len()];
        Box::new(move |turn| {
            let table = black_box(&table);
            for part in parts {
                match self {
                    Self::Literals => {
                        for literals in part.blocks.iter().map(|block| &block.literals) {
                            out.iter_mut().zip(literals).for_each(|(out, &code)| *out = table[usize::from(code)]);
                        }
                    }
                    Self::Sequences => {
                        let step = |states: [usize; 6], _| states.map(|state| table[state % 256].into());
                        black_box((0..self.items(part) / 2).fold(black_box([0; 6]), step));
                    }
                    Self::Execution => {
                        turn.untimed(|| copies.clone_from(&part.executed.copies));
                        let (out, earlier) = (&mut out[..], black_box(&earlier[..]));
                        for [from, to] in copies.iter().map(|copy| copy.map(|at| at as usize)) {
                            out[to..to + 8].copy_from_slice(&earlier[from..from + 8]);
                        }
                    }
                }
                black_box(&mut out);
            }
            Ok(())
        })
    }
}

impl Workload for ZstdStage {
    fn name(&self) -> &'static str {
        ["zstd-literals", "zstd-sequences", "zstd-execution"][*self as usize]
    }

    fn item(&self) -> &'static str {
        if matches!(self, Self::Literals) { "literal" } else { "sequence" }
    }

    fn axes(&self) -> Vec<Axis> {
        GENERATED.axes()
    }

    fn variants(&self) -> Vec<Variant> {
        let (variants, floor) = match self {
            Self::Literals => (Variant::from_registry(stages::LITERALS), "only looks up each literal in a table"),
            Self::Sequences => {
                (Variant::from_registry(stages::SEQUENCES), "only follows three states in each of two blocks")
            }
            Self::Execution => (Variant::from_registry(stages::EXECUTION), "only copies one word of each match"),
        };
        [variants, vec![floor::variant(floor)]].concat()
    }

    fn memory(&self, case: &Case, variants: usize) -> usize {
        4 * GENERATED.memory(case, variants)
    }

    fn prepare(&self, case: &Case, context: &Context, visit: &mut dyn FnMut(Trial<'_>)) -> Result<()> {
        let Some((literals, sequences)) = stages::LITERALS[0].kernel().zip(stages::SEQUENCES[0].kernel()) else {
            return Trial::skip("the zstd decoder needs AVX2", visit);
        };
        let all = match GENERATED.pages(case, context, &mut Vec::new())? {
            Ok(pages) => pages,
            Err(reason) => return Trial::skip(reason, visit),
        };
        let (mut pages, mut parts) = (Vec::new(), Vec::new());
        for page in all {
            let part = take_apart(&page, literals, sequences)?;
            if self.has_work_in(&page, &part) {
                pages.push(page);
                parts.push(part);
            }
        }
        if pages.is_empty() {
            return Trial::skip("no such page has work for this stage", visit);
        }
        let both = (&pages[..], &parts[..]);
        let open = |variant: &Variant| -> Checked<Runner<'_>> {
            Ok(match self {
                _ if variant.is_floor => self.floor(&parts),
                Self::Literals => {
                    let kernel = variant.kernel::<DecodeLiterals>();
                    Box::new(move |turn| {
                        decode(both, turn, |pages, visit| {
                            kernel(pages, &mut |page, found| {
                                visit(page, &|block| mismatch::compare("literal", &block.literals, found));
                            })
                        })
                    })
                }
                Self::Sequences => {
                    let kernel = variant.kernel::<DecodeSequences>();
                    Box::new(move |turn| {
                        decode(both, turn, |pages, visit| {
                            kernel(pages, &mut |page, found| {
                                visit(page, &|block| {
                                    mismatch::compare("field", &block.fields.concat(), &found.concat())
                                });
                            })
                        })
                    })
                }
                Self::Execution => executor(&parts, variant.kernel()),
            })
        };
        visit(Trial::new(parts.iter().map(|part| self.items(part)).sum(), &open));
        Ok(())
    }
}
