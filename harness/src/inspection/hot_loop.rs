//! The assembly of the loop that most samples fell in, by way of `objdump`.

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The bytes on each side of the hottest instruction in which its loop is sought.
const REACH: u64 = 2048;
const MOST_LINES: usize = 48;

/// An address, and the instruction there.
type Line = (u64, String);

/// Without the symbol or the comment that follows. x86 starts one with `# `, and on Arm `#` starts a constant.
fn parse_line(line: &str) -> Option<Line> {
    let (address, instruction) = line.trim_start().split_once(":\t")?;
    let end = ["<", "# ", "//"].iter().filter_map(|start| instruction.find(start)).min().unwrap_or(instruction.len());
    Some((u64::from_str_radix(address, 16).ok()?, instruction[..end].trim_end().into()))
}

fn disassemble(file: &Path, addresses: RangeInclusive<u64>) -> Result<(String, Vec<Line>)> {
    let mut command = Command::new("objdump");
    command.args(["-d", "-C", "--no-show-raw-insn"]).args(cfg!(target_arch = "x86_64").then_some("-Mintel"));
    command.args([format!("--start-address={}", addresses.start()), format!("--stop-address={}", addresses.end())]);
    let output = command.arg(file).output().context("objdump is not installed; it comes with binutils")?;
    ensure!(output.status.success(), "objdump cannot read the code");
    let text = String::from_utf8_lossy(&output.stdout);
    let function = text.lines().find_map(|line| line.split_once(" <")?.1.strip_suffix(">:")).unwrap_or("?");
    let name = function.rsplit_once("+0x").map_or(function, |(name, _)| name);
    Ok((name.chars().take(110).collect(), text.lines().filter_map(parse_line).collect()))
}

/// Each loop's addresses: from the target of a jump backward to that jump.
fn loops(lines: &[Line]) -> impl Iterator<Item = RangeInclusive<u64>> {
    lines.iter().filter_map(|(address, instruction)| {
        let is_jump = ["j", "b.", "b\t", "cb", "tb"].iter().any(|start| instruction.starts_with(start));
        let target = u64::from_str_radix(instruction.split_whitespace().last()?.trim_start_matches("0x"), 16).ok()?;
        (is_jump && target <= *address).then_some(target..=*address)
    })
}

/// The loop's instructions, each with its share of the samples.
pub(crate) fn show(samples: &[(PathBuf, u64)]) -> Result<String> {
    let mut hits: IndexMap<&(PathBuf, u64), usize> = IndexMap::new();
    samples.iter().for_each(|sample| *hits.entry(sample).or_default() += 1);
    let inside = |file: &PathBuf, range: &RangeInclusive<u64>| -> usize {
        hits.iter().filter(|((own, address), _)| own == file && range.contains(address)).map(|(_, count)| count).sum()
    };
    let nearby = |(file, address): &(PathBuf, u64)| {
        (inside(file, &(address.saturating_sub(64)..=address + 64)), inside(file, &(*address..=*address)))
    };
    let (file, hottest) = hits.keys().max_by_key(|sample| nearby(sample)).context("no sample was taken")?;

    // Instructions differ in length, so decoding must start at one: the lowest that was sampled.
    let sampled = hits
        .keys()
        .filter(|(own, address)| own == file && (hottest.saturating_sub(REACH)..=*hottest).contains(address));
    let (_, lines) =
        disassemble(file, sampled.map(|(_, address)| *address).min().unwrap_or(*hottest)..=hottest + REACH)?;
    let around: Vec<_> =
        loops(&lines).filter(|range| range.contains(hottest) && hottest - range.start() <= REACH).collect();
    // The shortest that has most of what the longest has.
    let most = around.iter().map(|range| inside(file, range)).max().unwrap_or(0);
    let found = around
        .into_iter()
        .filter(|range| 2 * inside(file, range) > most)
        .min_by_key(|range| range.end() - range.start());
    let range = found.unwrap_or(*hottest..=hottest + 128);

    let (function, mut lines) = disassemble(file, *range.start()..=range.end() + 16)?;
    lines.retain(|(address, _)| range.contains(address));
    let share = |range: &RangeInclusive<u64>| 100.0 * inside(file, range) as f64 / samples.len() as f64;
    let mut text = format!("{:.0}% of its time, {} instructions, in {function}\n", share(&range), lines.len());
    for (address, instruction) in lines.iter().take(MOST_LINES) {
        let own = Some(share(&(*address..=*address))).filter(|&share| share >= 0.5).map(|share| format!("{share:.0}%"));
        text += &format!("{:>5} {address:>8x}  {}\n", own.unwrap_or_default(), instruction.replace('\t', " "));
    }
    Ok(if lines.len() > MOST_LINES { format!("{text}      and {} more\n", lines.len() - MOST_LINES) } else { text })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operands_stay_whole_and_every_kind_of_branch_ends_a_loop() {
        let text = " 10:\tadd\tx0, x0, #0x4   // #4\n 14:\ttbnz\tw1, #31, 10 <f+0x10>\n 18:\tlea    rax,[rip+0x2]  # 21 <g>\n 1f:\tjne    18 <f>";
        let lines: Vec<Line> = text.lines().filter_map(parse_line).collect();
        assert_eq!([&lines[0].1, &lines[2].1], ["add\tx0, x0, #0x4", "lea    rax,[rip+0x2]"]);
        assert_eq!(loops(&lines).collect::<Vec<_>>(), [0x10..=0x14, 0x18..=0x1f]);
    }
}
