//! Cuts a WHERE clause into words, signs and quoted texts.

use crate::error::{Error, Result};

const QUOTES: [char; 3] = ['\'', '"', '`'];
const COMPARING: [char; 4] = ['<', '>', '=', '!'];

/// The length of the quoted text with which `text` starts. A doubled quote stands for itself.
fn quoted_len(text: &str, quote: char) -> Result<usize> {
    let mut len = 0;
    while text[len..].starts_with(quote) {
        let inside = text[len + 1..].find(quote);
        len += 2 + inside.ok_or_else(|| Error::Query(format!("the predicate has a {quote} that is never closed")))?;
    }
    Ok(len)
}

/// The length of a word, a number or a name, whose parts may be quoted, as in `"a b".c`.
fn word_len(text: &str) -> Result<usize> {
    let mut len = 0;
    while let Some(letter) = text[len..].chars().next() {
        let starts_a_part = len == 0 || text[..len].ends_with('.');
        let ends_word = letter.is_whitespace() || "(),".contains(letter) || COMPARING.contains(&letter);
        len += match letter {
            '"' | '`' if starts_a_part => quoted_len(&text[len..], letter)?,
            _ if ends_word || QUOTES.contains(&letter) || text[len..].starts_with("::") => break,
            _ if letter != '.' && text[..len].ends_with(QUOTES) => break,
            _ => letter.len_utf8(),
        };
    }
    Ok(len)
}

pub(super) fn tokens(text: &str) -> Result<Vec<&str>> {
    let mut rest = text.trim_start_matches('\u{feff}').trim().trim_end_matches(';').trim_end();
    let mut tokens = Vec::new();
    while let Some(first) = rest.chars().next() {
        let len = match first {
            '\'' => quoted_len(rest, first)?,
            '(' | ')' | ',' => 1,
            _ if rest.starts_with("::") => 2,
            _ if COMPARING.contains(&first) => rest.len() - rest.trim_start_matches(COMPARING).len(),
            _ => word_len(rest)?,
        };
        tokens.push(&rest[..len]);
        rest = rest[len..].trim_start();
    }
    Ok(tokens)
}

pub(super) fn unquoted(token: &str, quote: char) -> Option<String> {
    Some(token.strip_prefix(quote)?.strip_suffix(quote)?.replace(&format!("{quote}{quote}"), &quote.to_string()))
}

/// The parts of a name, without their quotes.
pub(super) fn parts_of_name(mut token: &str) -> Result<Vec<String>> {
    let mut parts = Vec::new();
    loop {
        let quote = token.chars().next().filter(|first| QUOTES.contains(first));
        let len = quote.map_or(Ok(token.find('.').unwrap_or(token.len())), |quote| quoted_len(token, quote))?;
        parts.push(quote.and_then(|quote| unquoted(&token[..len], quote)).unwrap_or(token[..len].into()));
        match token[len..].strip_prefix('.') {
            Some(rest) => token = rest,
            None => return Ok(parts),
        }
    }
}
