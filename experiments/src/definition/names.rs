//! Finds what a user named, however they spelled it.

use crate::{InputError, Result};

/// Letter case does not tell names apart, and neither do `-` and `_`.
pub(crate) fn fold_name(name: &str) -> String {
    name.trim().to_lowercase().replace('-', "_")
}

/// The item called `typed`, or an error that names the nearest.
pub fn find_named<T>(
    what: &str,
    typed: &str,
    items: impl IntoIterator<Item = T>,
    name: impl Fn(&T) -> &str,
) -> Result<T> {
    let mut items: Vec<T> = items.into_iter().collect();
    let place = place_of_name(what, typed, &items.iter().map(name).collect::<Vec<_>>())?;
    Ok(items.swap_remove(place))
}

fn place_of_name(what: &str, typed: &str, names: &[&str]) -> Result<usize> {
    let folded = fold_name(typed);
    let exact = names.iter().position(|name| *name == typed);
    let alike: Vec<usize> = (0..names.len()).filter(|&place| fold_name(names[place]) == folded).collect();
    if let Some(place) = exact.or(alike.first().copied().filter(|_| alike.len() == 1)) {
        return Ok(place);
    }
    if let [first, second, ..] = alike[..] {
        return Err(InputError(format!("{what} `{typed}` could be `{}` or `{}`", names[first], names[second])));
    }
    let shown: String = typed.chars().take(80).collect();
    let known = names[..names.len().min(40)].join(", ");
    Err(InputError(match nearest(&shown, names.iter().copied()) {
        Some(nearest) => format!("unknown {what} `{shown}`; did you mean `{nearest}`? Known: {known}"),
        None if names.is_empty() => format!("unknown {what} `{shown}`; there is none here"),
        None => format!("unknown {what} `{shown}`. Known: {known}"),
    }))
}

/// The known name that `typed` is a slip for: one with few letters changed, or that starts with it.
fn nearest<'a>(typed: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let (typed, most_edits) = (fold_name(typed), typed.chars().count().div_ceil(4).max(2).min(typed.len() / 2));
    let edits = |name: &'a str| {
        let folded = fold_name(name);
        let edits = strsim::damerau_levenshtein(&folded, &typed);
        (edits <= most_edits || typed.len() >= 3 && folded.starts_with(&typed)).then_some((edits, name))
    };
    known.filter_map(edits).min_by_key(|(edits, _)| *edits).map(|(_, name)| name)
}

fn is_name_letter(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '-' || letter == '_'
}

/// `text` with `-` for each letter that a name may not have.
pub fn to_name(text: &str) -> String {
    text.chars().map(|letter| if is_name_letter(letter) { letter } else { '-' }).collect()
}

/// A name that is safe as a file's, in lower case.
pub(crate) fn file_name(what: &str, name: &str) -> Result<String> {
    // File systems allow 255 bytes, and an ending such as `.earlier-1` needs room.
    let fits = (1..=80).contains(&name.chars().count()) && name.len() <= 240;
    // Lowering `İ` adds a combining dot, which is no letter.
    let lowered = || name.to_lowercase().chars().filter(|&letter| is_name_letter(letter)).collect();
    (fits && name.replace("i\u{307}", "i").chars().all(is_name_letter)).then(lowered).ok_or_else(|| {
        InputError(format!("{what} `{name}` names a file, so it must be 1 to 80 letters, digits, `-` or `_`"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_differ_only_in_case_need_the_exact_one() {
        let find = |typed| find_named("column", typed, ["id", "ID"], |name| name);
        assert_eq!(find("ID").unwrap(), "ID");
        assert!(find("Id").unwrap_err().0.contains("could be"));
    }

    #[test]
    fn only_a_near_name_is_suggested() {
        let suggest = |typed| nearest(typed, ["level-count", "nullable-decode", "avx2"].into_iter());
        assert_eq!(
            ["level-cuont", "nullable", "avx"].map(suggest),
            ["level-count", "nullable-decode", "avx2"].map(Some)
        );
        assert_eq!(["IMPALA-99999", "sse4", "x"].map(suggest), [None; 3]);
    }

    #[test]
    fn a_file_name_stays_one_when_it_is_read_again() {
        for name in ["İzmir", &"я".repeat(80), "ẞ"] {
            let once = file_name("name", name).unwrap();
            assert_eq!(file_name("name", &once).unwrap(), once);
        }
        assert!(file_name("name", &"a".repeat(81)).is_err());
    }
}
