//! Finds what a user named, however they spelled it.

/// Letter case does not tell names apart, and neither do `-` and `_`.
pub fn fold_name(name: &str) -> String {
    name.trim().to_lowercase().replace('-', "_")
}

/// The place of the name `typed`, or a message that names the nearest. `what` says what they are names of.
pub fn place_of_name(what: &str, typed: &str, names: &[&str]) -> Result<usize, String> {
    let folded = fold_name(typed);
    let exact = names.iter().position(|name| *name == typed);
    let alike: Vec<usize> = (0..names.len()).filter(|&place| fold_name(names[place]) == folded).collect();
    if let Some(place) = exact.or(alike.first().copied().filter(|_| alike.len() == 1)) {
        return Ok(place);
    }
    if let [first, second, ..] = alike[..] {
        return Err(format!("{what} `{typed}` could be `{}` or `{}`", names[first], names[second]));
    }
    let shown: String = typed.chars().take(80).collect();
    let known = names[..names.len().min(40)].join(", ");
    Err(match nearest(&shown, names.iter().copied()) {
        Some(nearest) => format!("unknown {what} `{shown}`; did you mean `{nearest}`? Known: {known}"),
        None if names.is_empty() => format!("unknown {what} `{shown}`; there is none here"),
        None => format!("unknown {what} `{shown}`. Known: {known}"),
    })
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

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_near_name_is_suggested() {
        let suggest = |typed| super::nearest(typed, ["level-count", "nullable-decode", "avx2"].into_iter());
        assert_eq!(
            ["level-cuont", "nullable", "avx"].map(suggest),
            ["level-count", "nullable-decode", "avx2"].map(Some)
        );
        assert_eq!(["IMPALA-99999", "sse4", "x"].map(suggest), [None; 3]);
    }
}
