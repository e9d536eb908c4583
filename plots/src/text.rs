//! How much room text takes. An SVG cannot know its viewer's font, so widths are those of DejaVu Sans, the widest of
//! the usual ones.

/// A letter's width as a share of the font's size.
fn letter_width(letter: char) -> f64 {
    match letter {
        'i' | 'j' | 'l' | 'I' | 'J' | '\'' => 0.3,
        ' ' | '.' | ',' | ':' | ';' | '·' | '/' | '|' => 0.34,
        'f' | 't' | 'r' | '-' | '(' | ')' | '[' | ']' | '!' => 0.41,
        'c' | 's' | 'z' | '_' | '?' => 0.55,
        'm' | 'W' | '%' | '@' | '…' => 1.0,
        'w' | 'M' | '+' | '=' | '<' | '>' | '÷' | '−' | '#' | '&' | '~' | '^' => 0.86,
        'A'..='Z' => 0.76,
        ..'\u{370}' => 0.64,
        '\u{370}'..'\u{1100}' => 0.8,
        _ => 1.1,
    }
}

/// In pixels, in a font of `size` pixels.
pub(crate) fn width(text: &str, size: i32) -> i32 {
    (text.chars().map(letter_width).sum::<f64>() * f64::from(size)).ceil() as i32
}

/// Without the characters that XML forbids.
pub(crate) fn clean(text: &str) -> String {
    let is_forbidden = |letter: char| letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}');
    text.chars().map(|letter| if is_forbidden(letter) { '\u{fffd}' } else { letter }).collect()
}

/// Fits `text` into `room` pixels by cutting its middle out: long names often differ only at their ends.
pub(crate) fn shorten(text: &str, size: i32, room: i32) -> String {
    if width(text, size) <= room {
        return text.into();
    }
    let letters: Vec<char> = text.chars().collect();
    let keeping = |count: usize| -> String {
        letters[..count - count / 2].iter().chain(&['…']).chain(&letters[letters.len() - count / 2..]).collect()
    };
    let longest = (0..letters.len()).map(keeping).take_while(|shorter| width(shorter, size) <= room).last();
    longest.unwrap_or_default()
}

/// Breaks `text` at spaces into at most `most` lines of `room` pixels.
pub(crate) fn wrap(text: &str, size: i32, room: i32, most: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        let is_last = lines.len() == most;
        match lines.last_mut() {
            Some(line) if is_last || width(line, size) + width(word, size) + size / 2 <= room => {
                line.push(' ');
                line.push_str(word);
            }
            _ => lines.push(word.into()),
        }
    }
    lines.iter().map(|line| shorten(line, size, room)).collect()
}

/// Which of the labels along an axis can be shown without running into each other. Each has its centre and its length.
/// The ends come first, so that the range can always be read.
pub(crate) fn without_overlaps(labels: &[(i32, i32)]) -> Vec<bool> {
    const GAP: i32 = 5;
    let mut is_shown = vec![false; labels.len()];
    let last = labels.len().checked_sub(1);
    for place in (0..labels.len().min(1)).chain(last).chain(1..labels.len()) {
        let (centre, length) = labels[place];
        let is_clear = |(other, other_length): &(i32, i32)| (centre - other).abs() >= (length + other_length) / 2 + GAP;
        is_shown[place] |= labels.iter().zip(&is_shown).all(|(other, &is_shown)| !is_shown || is_clear(other));
    }
    is_shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_made_to_fit() {
        let long = "a benchmark with a rather long name that ends in 4096";
        let short = shorten(long, 12, 150);
        assert!(width(&short, 12) <= 150 && short.starts_with("a bench") && short.ends_with("4096"), "{short}");
        let lines = wrap(long, 12, 150, 2);
        assert!(lines.len() == 2 && lines.iter().all(|line| width(line, 12) <= 150), "{lines:?}");
    }

    #[test]
    fn crowded_labels_keep_the_ends() {
        assert_eq!(
            without_overlaps(&[(0, 20), (10, 20), (50, 20), (90, 20), (100, 20)]),
            [true, false, true, false, true]
        );
    }
}
