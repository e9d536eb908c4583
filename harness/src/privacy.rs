//! What a user's text looks like once it is stored, and so may be posted: without the paths of the machine, and without
//! the values of its variables.

use regex_lite::{Captures, Regex};
use std::path::Path;
use std::sync::LazyLock;

/// Stands for what a command or a variable held.
pub(crate) const WITHHELD: &str = "<withheld>";
/// Stands for the folders of a path that lies outside the project.
pub(crate) const OUTSIDE: &str = "<outside>";
/// A shorter value of a variable would also match ordinary words.
const SHORTEST_VALUE: usize = 8;

/// What comes before an absolute path, and the path.
static PATH: LazyLock<Regex> = LazyLock::new(|| {
    let before = r#"^|file://|[\s"'=:,;|&<>(@]|(?:^|[\s"'=,])-(?:[A-Za-z]|isystem|iquote|include|idirafter)"#;
    let path = r#"/[^\s"'=:,;|&<>()/][^\s"'=:,;|&<>()]*"#;
    Regex::new(&format!(r#"(["'])(/[^"']*)["']|({before})({path})"#)).expect("a test compiles it")
});

/// Puts `$NAME` for each value of this process's variables, which a shell or a program may have copied anywhere. Those
/// that are flags, paths or plain words stay.
pub(crate) fn without_variables(text: &str) -> String {
    let variables =
        std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    let is_plain = |value: &str| value.starts_with(['-', '/']) || value.bytes().all(|byte| byte.is_ascii_lowercase());
    let opaque = variables.filter(|(_, value)| value.len() >= SHORTEST_VALUE && !is_plain(value));
    opaque.fold(text.into(), |text, (name, value)| text.replace(&value, &format!("${name}")))
}

/// The program that a line for the shell starts, which is all of the line that is published by default.
pub(crate) fn program_of(line: &str) -> String {
    static START: LazyLock<Regex> = LazyLock::new(|| {
        let assignment = r#"\w+=(?:'[^']*'|"[^"$`\\]*"|[\w./:,+=@%-]|\$\w)*\s+"#;
        let change_of_folder = r"cd\s+[\w./+-]+\s*(?:&&|;)\s*";
        let pattern = format!(r"^\s*(?:{assignment}|{change_of_folder})*([\w./+-]+)(?:$|[\s;&|<>])");
        Regex::new(&pattern).expect("a test compiles it")
    });
    match START.captures(line) {
        Some(found) if found[1].starts_with('/') => crate::text::file_name(found[1].as_ref()),
        Some(found) => found[1].into(),
        None => "command".into(),
    }
}

/// A path from `root` if it lies there, and otherwise its last part behind a placeholder.
pub(crate) fn portable_path(path: &Path, root: &Path) -> String {
    match path.strip_prefix(root) {
        _ if path.is_relative() || path.starts_with("/dev") => path.display().to_string(),
        Ok(inside) if inside.as_os_str().is_empty() => ".".into(),
        Ok(inside) if root.parent().is_some() => format!("./{}", inside.display()),
        _ if std::env::home_dir().is_some_and(|home| home == path) => OUTSIDE.into(),
        _ => format!("{OUTSIDE}/{}", crate::text::file_name(path)),
    }
}

pub(crate) fn without_paths(text: &str, root: &Path) -> String {
    let replace = |found: &Captures<'_>| match found.get(2).map(|quoted| quoted.as_str()) {
        // Quotes may hold one path with spaces in it, or several words.
        Some(quoted) if Path::new(quoted).exists() => {
            format!("{0}{1}{0}", &found[1], portable_path(quoted.as_ref(), root))
        }
        Some(quoted) => format!("{0}{1}{0}", &found[1], without_paths(quoted, root)),
        // A pattern such as awk's /word/ is no path.
        None if found[4].trim_end_matches('/').matches('/').count() == 1 && !Path::new(&found[4]).exists() => {
            found[0].into()
        }
        None => format!("{}{}", &found[3], portable_path(found[4].as_ref(), root)),
    };
    PATH.replace_all(text, replace).into()
}

/// A kernel's flag or command as a record may hold it.
pub(crate) fn public(text: &str) -> String {
    without_paths(&without_variables(text), &std::env::current_dir().unwrap_or("/".into()))
}

/// One whole path, from the current folder.
pub(crate) fn public_path(path: &str) -> String {
    portable_path(path.as_ref(), &std::env::current_dir().unwrap_or("/".into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_commands_program_is_published() {
        for (line, program) in [
            ("TOKEN=hunter2 PW='hunter2 x' make -j2", "make"),
            ("cd sub && ./tool --password hunter2 | wc", "./tool"),
            ("/opt/bin/psql postgres://me:hunter2@db/x", "psql"),
            ("X=$(echo hunter2 hunter2 x) ./tool", "command"),
            ("X=\"a\\\" hunter2 \" ./tool", "command"),
            ("'root:hunter2@db' x", "command"),
        ] {
            assert_eq!(program_of(line), program, "{line}");
        }
    }

    #[test]
    fn an_outside_path_leaves_a_visible_placeholder() {
        for (text, stored) in [
            ("cmake -DPREFIX=/opt/env", "cmake -DPREFIX=<outside>/env"),
            ("-I/opt/a/include -isystem/opt/b", "-I<outside>/include -isystem<outside>/b"),
            ("-Wl,-rpath,/opt/a/lib", "-Wl,-rpath,<outside>/lib"),
            ("PATH=/opt/a/bin:/opt/b/sbin", "PATH=<outside>/bin:<outside>/sbin"),
            ("/src/app/tool '/data/x' </src/app/in >/dev/null", "./tool '<outside>/x' <./in >/dev/null"),
            ("-I'/opt/a/inc' --sysroot=/ -C /src/app", "-I'<outside>/inc' --sysroot=/ -C ."),
            (
                "sed s/a/b/ ../a/b.c | awk '/word/' https://example.org/a/b",
                "sed s/a/b/ ../a/b.c | awk '/word/' https://example.org/a/b",
            ),
        ] {
            assert_eq!(without_paths(text, "/src/app".as_ref()), stored);
        }
    }
}
