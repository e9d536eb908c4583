//! One function's instructions, and what can be read from them: its hot loop, and how wide that loop's vectors are.

use std::collections::BTreeMap;

/// The instructions around the hottest one that stand for a function without a loop.
const AROUND: usize = 24;
/// A loop is vectorised if at least this share of its instructions work on whole vectors. Scalar code uses a few too,
/// such as to copy a structure.
const VECTOR_SHARE: f64 = 0.15;

/// Nanoseconds by the address of the instruction that was about to run.
pub(super) type Hits = BTreeMap<u64, f64>;

#[derive(Clone, Debug, Default)]
pub(super) struct Instruction {
    pub(super) address: u64,
    pub(super) bytes: Vec<u8>,
    /// Without addresses.
    pub(super) text: String,
    /// The address that it uses, if it holds one,
    pub(super) target: Option<u64>,
    /// and the same if it jumps there within its function.
    pub(super) jump: Option<u64>,
    /// The function that it calls, or whose address it takes.
    pub(super) callee: Option<String>,
}

impl Instruction {
    pub(super) fn mnemonic(&self) -> &str {
        self.text.split(' ').next().unwrap_or_default()
    }

    fn is_padding(&self) -> bool {
        self.text.split(' ').any(|word| word == "nop" || word == "int3") || self.text == "xchg ax,ax"
    }

    /// The bits of the vectors that it computes on, loads or stores, or 0.
    fn vector_bits(&self) -> usize {
        let name = self.mnemonic().trim_start_matches('v');
        let operands: Vec<&str> = self.text.split([' ', ',']).skip(1).collect();
        // Scalar floating point also clears and copies whole registers.
        let is_housekeeping = name.contains("xor") && operands.iter().all(|operand| *operand == operands[0])
            || name.starts_with("mov") && !self.text.contains('[');
        let is_packed =
            name.starts_with('p') || name.starts_with("movdq") || name.ends_with("ps") || name.ends_with("pd");
        let has = |marks: &[&str]| marks.iter().any(|mark| self.text.contains(mark));
        match () {
            _ if is_housekeeping => 0,
            _ if has(&["zmm"]) => 512,
            _ if has(&["ymm"]) => 256,
            _ if has(&["xmm"]) && is_packed || has(&[".16b", ".8h", ".4s", ".2d"]) => 128,
            _ => 0,
        }
    }
}

/// The width of most of a loop's vectors, or 0 if it is scalar.
pub(super) fn vector_bits(instructions: &[Instruction]) -> usize {
    let mut widths: Vec<usize> = instructions.iter().map(Instruction::vector_bits).filter(|&bits| bits > 0).collect();
    widths.sort_unstable();
    let is_vectorised = widths.len() as f64 >= VECTOR_SHARE * instructions.len() as f64;
    widths.get(widths.len() * 2 / 3).copied().filter(|_| is_vectorised).unwrap_or(0)
}

/// Whether two stretches of code are the same but for where they lie.
pub(super) fn are_same(a: &[Instruction], b: &[Instruction]) -> bool {
    let outline = |code: &'_ [Instruction]| -> Vec<(String, Option<usize>)> {
        let place = |target: u64| code.partition_point(|instruction| instruction.address < target);
        code.iter().map(|instruction| (instruction.text.clone(), instruction.jump.map(place))).collect()
    };
    outline(a) == outline(b)
}

pub(super) struct Code {
    /// As they stand in the file.
    pub(super) with_padding: Vec<Instruction>,
    pub(super) instructions: Vec<Instruction>,
}

impl Code {
    pub(super) fn new(with_padding: Vec<Instruction>) -> Self {
        Self {
            instructions: with_padding.iter().filter(|instruction| !instruction.is_padding()).cloned().collect(),
            with_padding,
        }
    }

    /// From the target of each jump backward to that jump.
    pub(super) fn loops(&self) -> impl Iterator<Item = &[Instruction]> {
        self.instructions.iter().enumerate().filter_map(|(last, instruction)| {
            let target = instruction.jump.filter(|&target| target <= instruction.address)?;
            Some(
                &self.instructions
                    [self.instructions.partition_point(|instruction| instruction.address < target)..=last],
            )
        })
    }

    /// The loops that hold no other.
    pub(super) fn inner_loops(&self) -> impl Iterator<Item = &[Instruction]> {
        let jumps_back = |start: u64, inner: &Instruction| {
            inner.jump.is_some_and(|target| (start + 1..=inner.address).contains(&target))
        };
        self.loops().filter(move |body| !body[..body.len() - 1].iter().any(|inner| jumps_back(body[0].address, inner)))
    }

    /// The shortest loop that has most of the time that any loop has.
    pub(super) fn hot_loop(&self, hits: &Hits) -> &[Instruction] {
        let time = |code: &[Instruction]| -> f64 {
            let ends = code.first().zip(code.last());
            ends.map_or(0.0, |(first, last)| hits.range(first.address..=last.address).map(|(_, time)| time).sum())
        };
        let most = self.loops().map(time).fold(0.0, f64::max);
        let hot = self.loops().filter(|body| 2.0 * time(body) > most && 4.0 * most > time(&self.instructions));
        hot.min_by_key(|body| body.len()).unwrap_or_else(|| {
            let stretches = self.instructions.windows((2 * AROUND).min(self.instructions.len()).max(1));
            stretches.max_by(|a, b| time(a).total_cmp(&time(b))).unwrap_or_default()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn code(texts: &[&str]) -> Vec<Instruction> {
        texts.iter().map(|text| Instruction { text: text.to_string(), ..Instruction::default() }).collect()
    }

    #[test]
    fn scalar_floating_point_is_not_taken_for_vectors() {
        let scalar = ["pxor xmm1,xmm1", "movaps xmm2,xmm1", "addss xmm0,DWORD [rdi]", "add rdi,0x4", "jne back"];
        assert_eq!(vector_bits(&code(&scalar)), 0);
        assert_eq!(vector_bits(&code(&["addps xmm0,XMMWORD [rdi]", "add rdi,0x10", "jne back"])), 128);
        assert_eq!(vector_bits(&code(&["vpaddd ymm0,ymm0,YMMWORD [rdi]", "add rdi,0x20", "jne back"])), 256);
    }
}
