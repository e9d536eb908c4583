//! Tables of text, and how text stays text in each markup.

use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Table {
    pub(crate) title: String,
    pub(crate) header: Vec<String>,
    pub(crate) rows: Vec<Vec<String>>,
}

/// Without characters that would move a terminal's cursor or end a table's row.
pub(crate) fn printable(text: &str) -> String {
    text.chars().map(|letter| if letter.is_control() { ' ' } else { letter }).collect()
}

pub(crate) fn markdown(text: &str) -> String {
    let letters: Vec<char> = printable(text).chars().collect();
    let is_word = |index: usize| letters.get(index).is_some_and(|letter| letter.is_alphanumeric());
    let escape = |(index, &letter): (usize, &char)| match letter {
        '<' => "&lt;".into(),
        '>' => "&gt;".into(),
        '&' => "&amp;".into(),
        '_' if is_word(index.wrapping_sub(1)) && is_word(index + 1) => letter.into(),
        '\\' | '|' | '*' | '_' | '`' | '[' | ']' | '~' | '#' | '$' => format!("\\{letter}"),
        '-' | '+' if index == 0 => format!("\\{letter}"),
        _ => String::from(letter),
    };
    letters.iter().enumerate().map(escape).collect()
}

pub(crate) fn jira(text: &str) -> String {
    let escape = |letter: char| match letter {
        '\\' | '<' | '>' | '&' => format!("&#{};", u32::from(letter)),
        '|' | '*' | '_' | '-' | '+' | '^' | '~' | '?' | '!' | '{' | '}' | '[' | ']' | '#' => format!("\\{letter}"),
        _ => letter.into(),
    };
    // An empty cell would read as a header's double bar.
    if text.is_empty() { " ".into() } else { printable(text).chars().map(escape).collect() }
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
    fn markup_in_a_cell_stays_text() {
        let table = Table::new("", ["a_b"], [vec!["a|b <i>\n*c* {code}".into()]]);
        assert_eq!(table.to_markdown(), "| a_b |\n|---|\n| a\\|b &lt;i&gt; \\*c\\* {code} |\n");
        assert_eq!(table.to_jira(), "||a\\_b||\n|a\\|b &#60;i&#62; \\*c\\* \\{code\\}|\n");
    }
}
