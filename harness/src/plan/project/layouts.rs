//! Links a build's programs again, with their code at other places, so that a comparison covers that luck.

use crate::machine::digest;
use crate::plan::copies::Copy;
use crate::plan::linking::{PADDING_SYMBOL, PADDINGS, padding};
use crate::plan::tools::output_of;
use anyhow::Result;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Stands in for the linker. It links as asked, and notes how; objects that the compiler will delete are kept.
const WATCHER: &str = r#"#!/bin/sh
linker=${0##*/}
"$linker" "$@" || exit
note=$(mktemp -d "${0%/*}/link-XXXXXX") || exit 0
printf '%s\0' "$PWD" "$linker" > "$note/words"
for word; do
  [ "$last" = -o ] && cksum < "$word" > "$note/sum"
  last=$word
  case $word in "${TMPDIR:-/tmp}"/*.o) [ "${word%/*}" = "${TMPDIR:-/tmp}" ] && cp "$word" "$note" && word=$note/${word##*/} ;; esac
  printf '%s\0' "$word" >> "$note/words"
done
exit 0
"#;

/// One file of a build, in each layout.
#[derive(Serialize, Deserialize)]
pub(super) struct Relinked {
    pub(super) path: PathBuf,
    layouts: Vec<PathBuf>,
}

impl Relinked {
    /// Repeats a link with each padding. `link` takes the padding's object file and the output, and a failure leaves
    /// the program as it was built.
    pub(super) fn new(path: &Path, home: &Path, link: impl Fn(&Path, &Path) -> Command + Sync) -> Option<Self> {
        let folder = home.join("layouts").join(digest(path.as_os_str().as_encoded_bytes()));
        fs::create_dir_all(&folder).ok()?;
        let layout = |bytes: usize| -> Result<PathBuf> {
            let [source, object, output] = ["s", "o", "out"].map(|ending| folder.join(format!("{bytes}.{ending}")));
            fs::write(&source, padding(bytes))?;
            output_of(Command::new("cc").arg("-c").arg(&source).arg("-o").arg(&object))?;
            output_of(&mut link(&object, &output)).map(|_| output)
        };
        // A linker takes much memory, so only two run at once.
        let in_pairs = PADDINGS.chunks(2).flat_map(|pair| {
            std::thread::scope(|scope| {
                let second = scope.spawn(|| layout(pair[1]));
                [layout(pair[0]), second.join().expect("linking does not panic")]
            })
        });
        let relinked = Self { path: path.into(), layouts: in_pairs.collect::<Result<_>>().ok()? };
        relinked.install(0).ok().map(|()| relinked)
    }

    /// The file stays where the build put it, since others may look for it there.
    pub(super) fn install(&self, pass: usize) -> std::io::Result<()> {
        let next = self.path.with_added_extension(format!("{}.next", std::process::id()));
        fs::hard_link(&self.layouts[pass % self.layouts.len()], &next)?;
        fs::rename(&next, &self.path)?;
        // Renaming a file onto a link to itself leaves both.
        let _ = fs::remove_file(next);
        Ok(())
    }
}

/// The words of a link with another output, and the padding before its first object.
pub(super) fn padded(words: &[String], padding: &Path, output: &Path) -> Vec<String> {
    let mut words = words.to_vec();
    if let Some(flag) = words.iter().position(|word| word == "-o") {
        words[flag + 1] = output.display().to_string();
    }
    let first = words.iter().position(|word| word.ends_with(".o") && !word.starts_with('-')).unwrap_or(words.len());
    words.splice(first..first, ["-u".into(), PADDING_SYMBOL.into(), padding.display().to_string()]);
    words
}

/// The links of a build that lanebench knows nothing of. GCC and Clang look for their linker in `COMPILER_PATH` first.
pub(super) struct Links(PathBuf);

impl Links {
    pub(super) fn watch(home: &Path) -> Result<Self> {
        let folder = home.join("links");
        fs::create_dir_all(&folder)?;
        for name in ["ld", "ld.bfd", "ld.gold", "ld.lld", "ld.mold"]
            .into_iter()
            .filter(|name| output_of(Command::new(name).arg("--version")).is_ok())
        {
            fs::write(folder.join(name), WATCHER)?;
            fs::set_permissions(folder.join(name), fs::Permissions::from_mode(0o755))?;
        }
        Ok(Self(folder))
    }

    pub(super) fn observe<'c>(&self, build: &'c mut Command) -> &'c mut Command {
        // A path of the user's own may hold another linker.
        if std::env::var_os("COMPILER_PATH").is_some() { build } else { build.env("COMPILER_PATH", &self.0) }
    }

    /// Those of the build's outputs that are wanted, and that nothing has changed since they were linked.
    pub(super) fn relink(self, copy: &Copy, is_wanted: impl Fn(&Path) -> bool) -> Vec<Relinked> {
        let read = |note: fs::DirEntry| {
            let words: Vec<String> =
                fs::read_to_string(note.path().join("words")).ok()?.split_terminator('\0').map(String::from).collect();
            let output = Path::new(words.first()?)
                .join(words.iter().skip_while(|word| *word != "-o").nth(1)?)
                .canonicalize()
                .ok()?;
            let is_candidate = output.starts_with(&copy.tree) && is_wanted(&output) && !words.contains(&"-r".into());
            let sum =
                is_candidate.then(|| Command::new("cksum").stdin(fs::File::open(&output).ok()?).output().ok())??.stdout;
            (fs::read(note.path().join("sum")).ok()? == sum).then_some((output, words))
        };
        let mut links: IndexMap<PathBuf, Vec<String>> =
            fs::read_dir(&self.0).into_iter().flatten().flatten().filter_map(read).collect();
        links.sort_keys();
        let relink = |(path, words): (&PathBuf, &Vec<String>)| {
            Relinked::new(path, &copy.home, |padding, output| {
                // GCC's plugin for link-time optimisation works only under its driver, and a link that needs it fails.
                let is_plugin = |place: usize| words[place].starts_with("-plugin") || words[place - 1] == "-plugin";
                let arguments: Vec<String> =
                    (2..words.len()).filter(|&place| !is_plugin(place)).map(|place| words[place].clone()).collect();
                let mut command = Command::new(&words[1]);
                command.current_dir(&words[0]).args(padded(&arguments, padding, output)).arg("--fatal-warnings");
                command
            })
        };
        links.iter().filter_map(relink).collect()
    }
}
