//! Findings: Markdown whose numbers, tables and charts are generated from records.
//!
//! `<!--@ KIND FOLDER ARGUMENTS -->` and `<!--/-->` enclose what is generated; `notes/formats.md`
//! lists the kinds.

mod blocks;

pub(crate) use blocks::Stated;

use crate::record::Record;
use crate::store;
use anyhow::{Context, Result, bail};
use blocks::Generated;
use indexmap::IndexMap;
use pulldown_cmark::{Event, Options, Parser};
use std::ops::Range;
use std::path::{Path, PathBuf};

/// The first comment in `text` whose content starts with `sign`: its whole span, and what follows the sign.
fn marker(text: &str, sign: char) -> Option<(Range<usize>, &str)> {
    text.match_indices("<!--").find_map(|(start, open)| {
        let rest = text[start + open.len()..].trim_start().strip_prefix(sign)?;
        let content = rest.split_once("-->").map_or(rest, |(content, _)| content);
        Some((start..(text.len() - rest.len() + content.len() + 3).min(text.len()), content))
    })
}

/// The text with all that is not HTML blanked, so that a page can show a marker as an example in any kind of code.
fn without_examples(text: &str) -> String {
    let mut visible: Vec<u8> = text.bytes().map(|byte| if byte == b'\n' { byte } else { b' ' }).collect();
    for (event, span) in Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter() {
        if let Event::Html(_) | Event::InlineHtml(_) = event {
            visible[span.clone()].copy_from_slice(text[span].as_bytes());
        }
    }
    String::from_utf8(visible).expect("spans hold whole characters")
}

/// Double quotes keep a name with spaces together.
fn words_of(head: &str) -> Vec<String> {
    let mut is_quoted = false;
    let ends_word = |letter: char| {
        is_quoted ^= letter == '"';
        letter.is_whitespace() && !is_quoted
    };
    let unquoted = |word: &str| word.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(word).into();
    head.split(ends_word).filter(|word| !word.is_empty()).map(unquoted).collect()
}

struct Block {
    kind: String,
    line: usize,
    folder: String,
    /// That one, and those that its arguments name.
    folders: Vec<String>,
    arguments: Vec<String>,
    content: Range<usize>,
}

pub(crate) struct Note {
    path: PathBuf,
    text: String,
    blocks: Vec<Block>,
    /// By folder, as the note names it.
    pub(crate) records: IndexMap<String, Record>,
}

impl Note {
    pub(crate) fn load(path: &Path) -> Result<Self> {
        let text = store::read_text(path)?;
        let mut blocks = Vec::new();
        let mut records = IndexMap::new();
        let visible = without_examples(&text);
        let mut done = 0;
        loop {
            let rest = &visible[done..];
            let line = |at: usize| visible[..=done + at].lines().count();
            let open = marker(rest, '@');
            let close = marker(rest, '/').filter(|(_, content)| content.trim().is_empty());
            if let Some((close, _)) =
                close.as_ref().filter(|(close, _)| open.as_ref().is_none_or(|(open, _)| close.start < open.start))
            {
                bail!("{}: line {} closes a block that nothing opened with <!--@", path.display(), line(close.start));
            }
            let Some((open, head)) = open else { break };
            let unclosed = || format!("{}: the block on line {} is incomplete", path.display(), line(open.start));
            let closes_this_block =
                |close: &Range<usize>| close.start >= open.end && marker(&rest[open.end..close.start], '@').is_none();
            let close = close.map(|(close, _)| close).filter(closes_this_block).with_context(unclosed)?;
            let mut words = words_of(head).into_iter();
            let (kind, folder) = words.next().zip(words.next()).with_context(unclosed)?;
            let arguments: Vec<String> = words.collect();
            let kind = kind.to_lowercase();
            let is_folder = |word: &&String| match &kind[..] {
                "chart" | "table" => store::holds_record(&path.with_file_name(word)),
                other => other == "decision",
            };
            let folders: Vec<String> =
                [&folder].into_iter().chain(arguments.iter().filter(is_folder)).cloned().collect();
            for folder in &folders {
                if !records.contains_key(folder) {
                    let record = store::load(&path.with_file_name(folder))?;
                    records.insert(
                        folder.clone(),
                        record.with_context(|| format!("{} names {folder}, which holds no record", path.display()))?,
                    );
                }
            }
            blocks.push(Block {
                kind,
                line: line(open.start),
                folder,
                folders,
                arguments,
                content: done + open.end..done + close.start,
            });
            done += close.end;
        }
        Ok(Self { path: path.into(), text, blocks, records })
    }

    /// Where a folder or a file that it names lies.
    pub(crate) fn locate(&self, name: &str) -> PathBuf {
        self.path.with_file_name(name)
    }

    fn generated(&self, block: &Block) -> Result<Generated> {
        let place =
            || format!("{}: the {} of {} on line {}", self.path.display(), block.kind, block.folder, block.line);
        self.generate_block(block).with_context(place)
    }

    /// Every figure that it states: in its text, its tables, its charts and its rulings.
    pub(crate) fn figures(&self) -> Result<Vec<Stated>> {
        let each = self.blocks.iter().map(|block| Ok(self.generated(block)?.figures));
        Ok(each.collect::<Result<Vec<_>>>()?.concat())
    }

    /// The note and its charts as the records give them, by path.
    pub(crate) fn generate(&self) -> Result<IndexMap<PathBuf, String>> {
        let mut files = IndexMap::new();
        let mut text = String::new();
        let mut copied = 0;
        for block in &self.blocks {
            let generated = self.generated(block)?;
            if let Some((link, svg)) = generated.file
                && files.insert(self.locate(&link), svg.clone()).is_some_and(|earlier| earlier != svg)
            {
                bail!("{}: two different charts would be {link}; give one another name=", self.path.display());
            }
            text += &self.text[copied..block.content.start];
            text += &if self.text.contains("\r\n") { generated.text.replace('\n', "\r\n") } else { generated.text };
            copied = block.content.end;
        }
        files.insert(self.path.clone(), text + &self.text[copied..]);
        Ok(files)
    }
}
