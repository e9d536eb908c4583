//! `lanebench report`

use super::print;
use crate::note::Note;
use crate::record::Record;
use crate::report::comment::{Markup, comments};
use crate::report::{check_index, terminal, write_files, write_index};
use crate::store::{self, Claimed};
use anyhow::{Result, bail, ensure};
use indexmap::{IndexMap, IndexSet};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Results folders; a NOTE.md has its generated parts refreshed instead
    #[arg(value_name = "DIR", required = true)]
    paths: Vec<PathBuf>,
    /// Write here [default: in place, and merged shards in the first DIR]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Print each decision as a comment for Jira
    #[arg(long)]
    jira: bool,
    /// Print each decision as a comment for a pull request
    #[arg(long, conflicts_with = "jira")]
    markdown: bool,
}

fn merge(parts: &[(PathBuf, Record)]) -> Result<Record> {
    let (first_folder, mut merged) = parts[0].clone();
    merged.cases.sort_by_key(|case| case.index);
    for (folder, part) in &parts[1..] {
        let both = format!("{} and {}", first_folder.display(), folder.display());
        if let Some(what) = merged.difference(part) {
            bail!("cannot merge {both}: they were run with a different {what}; `compare` sets such runs side by side");
        }
        for case in &part.cases {
            match merged.cases.binary_search_by_key(&case.index, |known| known.index) {
                Ok(known) => ensure!(
                    merged.cases[known] == *case,
                    "cannot merge {both}: both measured case {}; `compare` sets two runs side by side",
                    case.index
                ),
                Err(_) => merged.absorb(case.clone()),
            }
        }
        if let Some((part, parts)) = merged.shard.take() {
            merged.command = merged.command.replace(&format!(" --shard {part}/{parts}"), "");
            merged.merged_from = Some(parts);
        }
    }
    merged.merged_from.take_if(|_| merged.cases.len() >= merged.total_cases);
    merged.check().map(|()| merged)
}

/// The results folder that `path` is, or is an experiment of.
fn results_folder(path: &Path) -> Result<PathBuf> {
    Ok(if store::load(path)?.is_some() { path.join("..") } else { path.into() })
}

pub(crate) fn execute(arguments: &Arguments) -> Result<()> {
    let (notes, folders): (Vec<_>, Vec<_>) = arguments.paths.iter().partition(|path| {
        !path.is_dir()
            && path
                .extension()
                .is_some_and(|ending| ["md", "markdown"].iter().any(|known| ending.eq_ignore_ascii_case(known)))
    });
    for note in notes {
        Note::load(note)?.generate()?.iter().try_for_each(|(path, text)| store::write_file(path, text))?;
    }
    let mut by_name: IndexMap<String, Vec<(PathBuf, Record)>> = IndexMap::new();
    let mut indexes = IndexSet::new();
    for path in &folders {
        for (folder, record) in store::load_all(path)? {
            indexes.extend((arguments.out.is_none() && folder != **path).then(|| path.to_path_buf()));
            by_name.entry(record.name().into()).or_default().push((folder, record));
        }
    }
    // Every merge is checked before anything is written.
    let mut in_place = Vec::new();
    let mut moved = Vec::new();
    for parts in by_name.into_values() {
        let are_shards =
            parts.len() > 1 && parts.iter().any(|(_, record)| record.shard.is_some() || record.merged_from.is_some());
        if arguments.out.is_some() || are_shards {
            moved.push(merge(&parts)?);
        } else {
            in_place.extend(parts);
        }
    }
    indexes.iter().chain(&arguments.out).try_for_each(|out| check_index(out))?;
    let has_moved = !moved.is_empty();
    for record in moved {
        let out = arguments
            .out
            .clone()
            .map_or_else(|| results_folder(folders[0]).and_then(|out| Ok(out.canonicalize()?)), Ok)?;
        let claimed = Claimed::new(&out, record.name())?;
        claimed.put(&record)?;
        in_place.push((claimed.folder.clone(), record));
        indexes.insert(out);
    }
    // A comment alone needs no file, so it can come from a folder that is only readable.
    if !(arguments.jira || arguments.markdown) || has_moved {
        in_place.iter().try_for_each(|(folder, record)| write_files(record, folder))?;
        indexes.iter().try_for_each(|out| write_index(out))?;
    }
    let records: Vec<_> = in_place.iter().map(|(_, record)| record).collect();
    if arguments.jira || arguments.markdown {
        return Ok(print(comments(&records, if arguments.jira { Markup::Jira } else { Markup::Markdown }).trim_end())?);
    }
    if !records.is_empty() {
        print(terminal::answers(&records).join("\n") + "\n")?;
    }
    for (folder, record) in &in_place {
        print(format!("{}: {} of {} cases", folder.display(), record.swept_cases().len(), record.total_cases))?;
    }
    Ok(())
}
