//! Keeps what a linker is given. A compiler deletes its temporary objects, and a build may overwrite the others.

use std::ffi::OsString;
use std::fs;
use std::path::Path;

pub(super) fn is_linker(name: &str) -> bool {
    let tool = name.rsplit('-').next().unwrap_or(name);
    ["ld", "ld.bfd", "ld.gold", "ld.lld", "ld.mold", "lld", "mold"].contains(&tool)
}

/// With each `@FILE` replaced by the words in that file.
fn expanded(arguments: &[OsString], folder: &Path) -> Vec<OsString> {
    let expand = |word: &OsString| {
        let listed = word.to_str().and_then(|word| fs::read_to_string(folder.join(word.strip_prefix('@')?)).ok());
        listed
            .and_then(|text| shlex::split(&text))
            .map_or(vec![word.clone()], |words| words.into_iter().map(Into::into).collect())
    };
    arguments.iter().flat_map(expand).collect()
}

/// The linker's arguments, where each object and each temporary file is a link or a copy in `store`, which lies two
/// folders below the one that the build runs in.
pub(super) fn keep(arguments: &[OsString], folder: &Path, store: &Path) -> Option<Vec<OsString>> {
    let mut words = expanded(arguments, folder);
    let stage = store.ancestors().nth(2)?;
    fs::create_dir_all(store).ok()?;
    for place in 1..words.len() {
        let Some(word) = words[place].to_str().filter(|_| words[place - 1] != "-o") else { continue };
        let (flag, name) = word.split_at(word.find('=').filter(|_| word.starts_with('-')).map_or(0, |at| at + 1));
        let path = folder.join(name);
        let is_temporary = path.starts_with(std::env::temp_dir()) && !path.starts_with(folder)
            || path.parent().is_some_and(|parent| crate::text::file_name(parent).starts_with("rustc"));
        // One of the system's stays as it is, and another link to it would look like a change.
        let is_staged_object = path.extension().is_some_and(|ending| ending == "o") && path.starts_with(stage);
        if path.is_file() && (is_staged_object || is_temporary) {
            let kept = store.join(place.to_string()).join(path.file_name()?);
            fs::create_dir_all(kept.parent()?).ok()?;
            fs::hard_link(&path, &kept).or_else(|_| fs::copy(&path, &kept).map(drop)).ok()?;
            words[place] = format!("{flag}{}", kept.to_str()?).into();
        }
    }
    Some(words)
}
