//! What a user's commands and flags look like once they are stored, and so may be posted: without their secrets, and
//! without the paths of the machine.

use regex_lite::{Captures, Regex};
use std::path::Path;
use std::sync::LazyLock;

pub(crate) const MASK: &str = "<masked>";
/// Stands for the folders of a path that lies outside the project.
pub(crate) const OUTSIDE: &str = "<outside>";
/// A shorter value of a secret variable would also match ordinary words.
const SHORTEST_SECRET: usize = 6;

/// A name whose value is a secret.
const SECRET_NAME: &str = r"[\w.-]*(?:(?:passw|passphrase|secret|credential|cookie|authorization)[\w.-]*|(?:token|key|pass|pwd|pw|auth|sig|signature|dsn)(?:_[\w.-]*)?)";
/// One word of the shell.
const WORD: &str = r#"(?:"[^"]*"|'[^']*'|[^\s"';&|])+"#;

/// Each matches a secret, after a first group that stays.
static SECRETS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let patterns = [
        r#"(?i)(\b(?:bearer|basic|authorization: *token) +)[^\s"']+"#.to_string(),
        r#"(://)[^\s/"']*@"#.to_string(),
        format!(r#"(?i)({SECRET_NAME}=){WORD}"#),
        format!(r#"(?i)({SECRET_NAME}"?: *"?)[^\s"',:][^\s"',]*"#),
        format!(r#"(?i)((?:^|\s)-{SECRET_NAME}\s+)(?:"[^"]*"|'[^']*'|[^\s-]\S*)"#),
        r#"((?:^|\s)(?:-u|--user)[ =]?["']?[^\s:]+:)[^\s"']+"#.to_string(),
        format!(r"(\b(?:mysql|mariadb|sshpass|login|sqlcmd|mongosh|redis-cli)[^;&|]*?\s-[pPa] ?){WORD}"),
        r"()\b(?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|sk-|hf_|npm_|AKIA|ASIA|AIza|eyJ)[\w.-]{12,}".to_string(),
    ];
    patterns.iter().map(|pattern| Regex::new(pattern).expect("a test compiles it")).collect()
});

/// The values of this process's own secret variables, which a shell may have put anywhere.
static SECRET_VALUES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let name = Regex::new(&format!("(?i)^{SECRET_NAME}$")).expect("a test compiles it");
    let variables =
        std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    let is_secret = |(own, value): &(String, String)| {
        name.is_match(own) && value.len() >= SHORTEST_SECRET && !Path::new(value).exists()
    };
    variables.filter(is_secret).map(|(_, value)| value).collect()
});

/// What comes before an absolute path, and the path.
static PATH: LazyLock<Regex> = LazyLock::new(|| {
    let before = r#"^|file://|[\s"'=:,;|&<>(@]|(?:^|[\s"'=,])-(?:[A-Za-z]|isystem|iquote|include|idirafter)"#;
    let path = r#"/[^\s"'=:,;|&<>()/][^\s"'=:,;|&<>()]*"#;
    Regex::new(&format!(r#"(["'])(/[^"']*)["']|({before})({path})"#)).expect("a test compiles it")
});

pub(crate) fn without_secrets(text: &str) -> String {
    let text = SECRET_VALUES.iter().fold(text.to_string(), |text, value| text.replace(value, MASK));
    SECRETS.iter().fold(text, |text, pattern| {
        let masked =
            |found: &Captures<'_>| format!("{}{MASK}{}", &found[1], if found[0].ends_with('@') { "@" } else { "" });
        pattern.replace_all(&text, masked).into()
    })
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

fn without_paths(text: &str, root: &Path) -> String {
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

/// Text of the user's as a record may hold it. Paths are told from `root`.
pub(crate) fn public_from(root: &Path, text: &str) -> String {
    without_paths(&without_secrets(text), root)
}

/// The same, from the current folder.
pub(crate) fn public(text: &str) -> String {
    public_from(&std::env::current_dir().unwrap_or("/".into()), text)
}

/// One whole path, from the current folder.
pub(crate) fn public_path(path: &str) -> String {
    portable_path(path.as_ref(), &std::env::current_dir().unwrap_or("/".into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_masked_however_they_are_passed() {
        for text in [
            "API_TOKEN=hunter2 make",
            "PGPASSWORD='hunter2 x' psql",
            "AWS_SECRET_ACCESS_KEY=hunter2 ./tool",
            "cc -DKEY=hunter2 a.c",
            "./tool --password=hunter2",
            "./tool --api-key hunter2 data",
            "./tool -token \"hunter2\"",
            "psql postgres://me:hunter2@db/x",
            "git clone https://hunter2@example.org/x",
            "curl -H 'Authorization: Bearer hunter2' x",
            "curl -H \"X-Api-Key: hunter2\" x",
            "curl -u me:hunter2 x",
            "curl 'https://x/?a=1&access_token=hunter2&b=2'",
            "./tool '{\"password\": \"hunter2\"}'",
            "mysql -u me -phunter2 db",
            "./tool ghp_hunter2hunter2hunter2",
        ] {
            let masked = without_secrets(text);
            assert!(!masked.contains("hunter2") && masked.contains(MASK), "{masked}");
        }
        for text in ["mkdir -p b && make -j2 CFLAGS=-O2", "./tool --keys=1000 --passes 3 --tokenizer bpe", "Key::find"]
        {
            assert_eq!(without_secrets(text), text);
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
            assert_eq!(public_from("/src/app".as_ref(), text), stored);
        }
    }
}
