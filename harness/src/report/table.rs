//! Tables of text, and how text stays text in each markup.

use crate::text::printable;
use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Table {
    pub(crate) title: String,
    pub(crate) header: Vec<String>,
    pub(crate) rows: Vec<Vec<String>>,
}

pub(crate) fn markdown(text: &str) -> String {
    let letters: Vec<char> = printable(text).trim_start().chars().collect();
    let digits = letters.iter().take_while(|letter| letter.is_ascii_digit()).count();
    let starts_list = digits > 0 && letters.get(digits + 1).is_none_or(|next| next.is_whitespace());
    let is_word = |index: usize| letters.get(index).is_some_and(|letter| letter.is_alphanumeric());
    let escape = |(index, &letter): (usize, &char)| match letter {
        '<' => "&lt;".into(),
        '>' => "&gt;".into(),
        '&' => "&amp;".into(),
        // GitHub would notify whoever has the name, however the sign is escaped. A word joiner keeps the two apart.
        '@' => "@&#8288;".into(),
        '_' if is_word(index.wrapping_sub(1)) && is_word(index + 1) => letter.into(),
        '\\' | '|' | '*' | '_' | '`' | '[' | ']' | '~' | '#' | '$' => format!("\\{letter}"),
        '-' | '+' | '=' if index == 0 => format!("\\{letter}"),
        '.' | ')' if starts_list && index == digits => format!("\\{letter}"),
        _ => String::from(letter),
    };
    letters.iter().enumerate().map(escape).collect()
}

pub(crate) fn jira(text: &str) -> String {
    let text = printable(text);
    // `h1. ` and `bq. ` start a block, and `(x)` and `:)` are pictures.
    let block_dot = text.trim_start().split_once(". ").filter(|(tag, _)| tag.len() <= 2).map(|_| text.find('.'));
    let is_picture = |rest: &str| {
        ["(x)", "(y)", "(n)", "(i)", "(/)", "(on)", "(off)", ":)", ":(", ":P", ":D", ";)"]
            .iter()
            .any(|picture| rest.starts_with(picture))
    };
    let is_inside_word =
        |at: usize| text[..at].ends_with(char::is_alphanumeric) && text[at + 1..].starts_with(char::is_alphanumeric);
    let escape = |(at, letter): (usize, char)| match letter {
        _ if matches!(letter, '\\' | '<' | '>' | '&') || block_dot == Some(Some(at)) || is_picture(&text[at..]) => {
            format!("&#{};", u32::from(letter))
        }
        '-' if is_inside_word(at) => letter.into(),
        '|' | '*' | '_' | '-' | '+' | '^' | '~' | '?' | '!' | '{' | '}' | '[' | ']' | '#' => format!("\\{letter}"),
        _ => letter.into(),
    };
    // An empty cell would read as a header's double bar.
    if text.is_empty() { " ".into() } else { text.char_indices().map(escape).collect() }
}

fn line(texts: &[String], escape: fn(&str) -> String, bar: &str) -> String {
    let texts: Vec<String> = texts.iter().map(|text| escape(text)).collect();
    format!("{}\n", format!("{bar}{}{bar}", texts.join(bar)).trim())
}

impl Table {
    pub(crate) fn new(
        title: &str,
        header: impl IntoIterator<Item = impl ToString>,
        rows: impl IntoIterator<Item = Vec<String>>,
    ) -> Self {
        Self {
            title: title.into(),
            header: header.into_iter().map(|text| text.to_string()).collect(),
            rows: rows.into_iter().collect(),
        }
    }

    pub(crate) fn without_last_column(mut self) -> Self {
        self.rows.iter_mut().chain([&mut self.header]).for_each(|row| _ = row.pop());
        self
    }

    pub(crate) fn to_markdown(&self) -> String {
        let rows: String = self.rows.iter().map(|row| line(row, markdown, " | ")).collect();
        format!("{}|{}\n{rows}", line(&self.header, markdown, " | "), "---|".repeat(self.header.len()))
    }

    pub(crate) fn to_jira(&self) -> String {
        line(&self.header, jira, "||") + &self.rows.iter().map(|row| line(row, jira, "|")).collect::<String>()
    }
}

/// For a terminal.
impl std::fmt::Display for Table {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut table = comfy_table::Table::new();
        table.load_style(comfy_table::presets::NOTHING).set_header(self.header.iter().map(|text| printable(text)));
        table.add_rows(self.rows.iter().map(|row| row.iter().map(|text| printable(text))));
        writeln!(formatter, "{}\n{}", printable(&self.title), table.trim_fmt())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_starts_no_list_or_heading() {
        assert_eq!(["1. a", "12) a", "1.5x"].map(markdown), ["1\\. a", "12\\) a", "1.5x"]);
        assert_eq!(["h1. a", "bq. a", "1.5x (x)"].map(jira), ["h1&#46; a", "bq&#46; a", "1.5x &#40;x)"]);
    }

    #[test]
    fn a_name_notifies_nobody() {
        assert_eq!(markdown("@octocat"), "@&#8288;octocat");
    }

    #[test]
    fn markup_in_a_cell_stays_text() {
        let table = Table::new("", ["a_b"], [vec!["a|b <i>\n*c* {code}".into()]]);
        assert_eq!(table.to_markdown(), "| a_b |\n|---|\n| a\\|b &lt;i&gt; \\*c\\* {code} |\n");
        assert_eq!(table.to_jira(), "||a\\_b||\n|a\\|b &#60;i&#62; \\*c\\* \\{code\\}|\n");
    }
}
