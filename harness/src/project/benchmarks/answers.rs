//! Compares each answer of a command with old's first, line by line, apart from the words that vary between old's own
//! runs. Answers stay on disk.

use crate::privacy::portable_path;
use crate::project::drivers::{Answer, Stream};
use crate::record::Breach;
use crate::text::{count, printable};
use anyhow::Result;
use regex_lite::Regex;
use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::rc::Rc;
use std::sync::LazyLock;

/// A longer line, as in a binary file, counts as several.
const LONGEST_LINE: u64 = 1 << 16;
/// A stream in which more lines vary is not compared.
const MOST_VARYING_LINES: usize = 1 << 20;
const LONGEST_SHOWN: usize = 200;

static TIME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\d[\d.,]*\s*(?:[nuµm]?s|(?:nano|micro|milli)?sec(?:ond)?s?|min(?:ute)?s?)\b").expect("it is valid")
});

/// How old's runs differ in one stream.
#[derive(Default)]
struct Variation {
    /// By line, a bit for each word that varies. The last bit stands for all the further words too.
    words: BTreeMap<usize, u64>,
    /// Whether they differ in more than the order of their lines.
    is_more_than_order: bool,
    /// Whether they differ in their number of lines, or in every word.
    is_beyond_comparing: bool,
}

fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(|byte| byte.is_ascii_whitespace() || b",;|\"".contains(byte)).filter(|word| !word.is_empty())
}

fn differing_words(lines: [&[u8]; 2]) -> u64 {
    let [first, second] = lines.map(|line| words(line).collect::<Vec<_>>());
    let differing = (0..first.len()).filter(|&place| first.get(place) != second.get(place));
    // Lines that differ only between their words get the last bit.
    let bits = differing.fold(1 << 63, |bits, place| bits | 1 << place.min(63));
    if first.len() == second.len() { bits } else { u64::MAX }
}

/// Calls `visit` with each pair of lines that differ, where a missing one is empty. Says whether both streams have the
/// same lines in some order.
fn compare(streams: [impl Read; 2], mut visit: impl FnMut(usize, [&[u8]; 2])) -> Result<bool> {
    let mut readers = streams.map(BufReader::new);
    let mut lines = [Vec::new(), Vec::new()];
    let mut balance = 0_u64;
    for number in 1.. {
        for (reader, line) in readers.iter_mut().zip(&mut lines) {
            line.clear();
            reader.take(LONGEST_LINE).read_until(b'\n', line)?;
        }
        if lines[0] != lines[1] {
            let [first, second] =
                lines.each_ref().map(|line| BuildHasherDefault::<DefaultHasher>::new().hash_one(line));
            balance = balance.wrapping_add(first).wrapping_sub(second);
            visit(number, [&lines[0], &lines[1]]);
        } else if lines[0].is_empty() {
            break;
        }
    }
    Ok(balance == 0)
}

/// Where an answer of new first differs.
pub(super) struct Difference {
    pub(super) breach: Breach,
    /// Both lines, for the terminal alone.
    pub(super) lines: String,
}

pub(super) struct Expected {
    first: Rc<Answer>,
    variations: BTreeMap<Stream, Variation>,
}

impl Expected {
    pub(super) fn new(first: Rc<Answer>) -> Self {
        Self { first, variations: BTreeMap::new() }
    }

    /// Takes in another answer of old.
    pub(super) fn learn(&mut self, answer: &Answer) -> Result<()> {
        for stream in self.first.streams().chain(answer.streams()).collect::<BTreeSet<_>>() {
            let variation = self.variations.entry(stream.clone()).or_default();
            match [self.first.open(&stream)?, answer.open(&stream)?] {
                _ if variation.is_beyond_comparing => {}
                [Some(first), Some(later)] => {
                    let is_reordering = compare([first, later], |number, lines| {
                        variation.is_beyond_comparing |=
                            lines.contains(&&[][..]) || variation.words.len() > MOST_VARYING_LINES;
                        if !variation.is_beyond_comparing {
                            *variation.words.entry(number).or_default() |= differing_words(lines);
                        }
                    })?;
                    variation.is_more_than_order |= !is_reordering;
                }
                _ => variation.is_beyond_comparing = self.first.has(&stream) != answer.has(&stream),
            }
        }
        Ok(())
    }

    /// Whether every word of standard output varies, so that nothing of it is left to compare.
    fn varies_wholly(&self) -> Result<bool> {
        let Some(variation) = self.variations.get(&None).filter(|found| found.is_more_than_order) else {
            return Ok(false);
        };
        let mut has_steady_word = false;
        let streams: [Box<dyn Read>; 2] =
            [self.first.open(&None)?.expect("there is output"), Box::new(std::io::empty())];
        compare(streams, |number, [line, _]| {
            let varying = variation.words.get(&number).unwrap_or(&0);
            has_steady_word |= (0..words(line).count()).any(|place| varying >> place.min(63) & 1 == 0);
        })?;
        Ok(!has_steady_word)
    }

    /// The first difference that shows new to be wrong, or else the first of any kind.
    pub(super) fn difference(&self, answer: &Answer, root: &Path) -> Result<Option<Difference>> {
        let mut found: Option<(bool, Difference)> = None;
        let steady = Variation::default();
        for stream in self.first.streams().chain(answer.streams()).collect::<BTreeSet<_>>() {
            let variation = self.variations.get(&stream).unwrap_or(&steady);
            let file = stream.as_ref().map(|path| portable_path(path, root));
            let mut note = |line: Option<usize>, is_decisive: bool, lines: String| {
                if found.as_ref().is_none_or(|(was_decisive, _)| is_decisive && !was_decisive) {
                    let breach = Breach::OtherAnswer { file: file.clone(), line, is_decisive };
                    found = Some((is_decisive, Difference { breach, lines }));
                }
            };
            match [self.first.open(&stream)?, answer.open(&stream)?] {
                _ if variation.is_beyond_comparing => {}
                [Some(old), Some(new)] => {
                    let mut first_varying = None;
                    let is_reordering = compare([old, new], |number, lines| {
                        let varying = variation.words.get(&number).copied().unwrap_or(0);
                        first_varying.get_or_insert(number);
                        if differing_words(lines) & !varying != 0 {
                            let [old, new] = lines.map(String::from_utf8_lossy);
                            let is_a_time = TIME.replace_all(&old, "") == TIME.replace_all(&new, "");
                            let [old, new] = [old, new].map(|line| printable(line.trim_end()));
                            let lines = format!("old: {old:.LONGEST_SHOWN$}\nnew: {new:.LONGEST_SHOWN$}");
                            note(Some(number), stream.is_none() && varying == 0 && !is_a_time, lines);
                        }
                    })?;
                    if !is_reordering && !variation.is_more_than_order {
                        note(first_varying, false, String::new());
                    }
                }
                _ if self.first.has(&stream) != answer.has(&stream)
                    || !self.first.names(&stream)
                    || !answer.names(&stream) =>
                {
                    note(None, false, String::new());
                }
                _ => {}
            }
        }
        Ok(found.map(|(_, difference)| difference))
    }

    /// That old does not agree with itself well enough, if it does not.
    pub(super) fn unsteadiness(&self, root: &Path) -> Result<Option<Breach>> {
        let beyond =
            self.variations.iter().find(|(_, variation)| variation.is_beyond_comparing).map(|(stream, _)| stream);
        let stream = beyond.or(self.varies_wholly()?.then_some(&None));
        Ok(stream.map(|stream| Breach::UnsteadyAnswer { file: stream.as_ref().map(|path| portable_path(path, root)) }))
    }

    /// What is compared, and what is not.
    pub(super) fn notes(&self) -> Result<Vec<String>> {
        let prints = self.first.open(&None)?.is_some_and(|output| BufReader::new(output).bytes().next().is_some());
        let compared = match (prints, self.first.streams().count() - 1) {
            (false, 0) => "the command gives no output to compare, so its results were not checked".into(),
            (true, 0) => "its output and exit status were compared in every run".into(),
            (_, files) => format!(
                "its output, its exit status and {} that it writes were compared in every run",
                count(files, "file")
            ),
        };
        let varies = self.variations.values().any(|variation| !variation.words.is_empty());
        let varying = varies.then(|| "the words that vary between runs of old were not compared".into());
        Ok([compared].into_iter().chain(varying).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether new differs from these runs of old, and if so whether that shows it to be wrong.
    fn judge(old: &[&str], new: &str) -> Option<bool> {
        let mut expected = Expected::new(Rc::new(Answer::of_text(old[0])));
        old.iter().for_each(|text| expected.learn(&Answer::of_text(text)).unwrap());
        let root = Path::new("/");
        let difference = expected.difference(&Answer::of_text(new), root).unwrap().map(|found| found.breach);
        let breach = difference.or(expected.unsteadiness(root).unwrap())?;
        Some(matches!(breach, Breach::OtherAnswer { is_decisive: true, .. }))
    }

    #[test]
    fn only_what_varies_in_old_is_left_out() {
        let stamped = ["at 1\ntotal 42\n", "at 2\ntotal 42\n"];
        assert_eq!(
            ["at 3\ntotal 42\n", "at 3\ntotal 17\n", "at 3\n"].map(|new| judge(&stamped, new)),
            [None, Some(true), Some(true)]
        );
        let one_line = ["at 1: total 42\n", "at 2: total 42\n"];
        assert_eq!(["at 3: total 42\n", "at 3: total 17\n"].map(|new| judge(&one_line, new)), [None, Some(false)]);
        assert_eq!(["b\na\n", "a\nc\n"].map(|new| judge(&["a\nb\n", "b\na\n"], new)), [None, Some(false)]);
        assert_eq!(judge(&["a b\n"], "a  b\n"), Some(true));
    }

    #[test]
    fn a_time_or_an_unsteady_old_is_a_question() {
        let old = ["Done in 0.2 s\n42\n"];
        assert_eq!(
            ["Done in 90 ms\n42\n", "Done in 0.1 s\n17\n"].map(|new| judge(&old, new)),
            [Some(false), Some(true)]
        );
        assert_eq!([judge(&["1\n", "2\n"], "3\n"), judge(&["a\n", "a\nb\n"], "a\n")], [Some(false); 2]);
    }
}
