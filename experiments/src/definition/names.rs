//! Finds what a user named, however they spelled it.

use crate::{InputError, Result};
pub(crate) use lanebench_scan::names::fold_name;
use lanebench_scan::names::place_of_name;

/// The item called `typed`, or an error that names the nearest.
pub fn find_named<T>(
    what: &str,
    typed: &str,
    items: impl IntoIterator<Item = T>,
    name: impl Fn(&T) -> &str,
) -> Result<T> {
    let mut items: Vec<T> = items.into_iter().collect();
    let place = place_of_name(what, typed, &items.iter().map(name).collect::<Vec<_>>()).map_err(InputError)?;
    Ok(items.swap_remove(place))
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
    fn a_file_name_stays_one_when_it_is_read_again() {
        for name in ["İzmir", &"я".repeat(80), "ẞ"] {
            let once = file_name("name", name).unwrap();
            assert_eq!(file_name("name", &once).unwrap(), once);
        }
        assert!(file_name("name", &"a".repeat(81)).is_err());
    }
}
