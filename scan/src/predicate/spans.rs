//! Sets of ordered things, such as values or row numbers.

/// Ascending spans that do not touch. Each holds its first item, and ends before its second if it has one.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Spans<T>(pub(super) Vec<(T, Option<T>)>);

impl<T: Ord + Clone> Spans<T> {
    /// The spans may be empty, overlap and come in any order.
    pub(super) fn union(spans: impl IntoIterator<Item = (T, Option<T>)>) -> Self {
        let mut spans: Vec<_> =
            spans.into_iter().filter(|(start, end)| end.as_ref().is_none_or(|end| start < end)).collect();
        spans.sort();
        let mut merged: Vec<(T, Option<T>)> = Vec::new();
        for (start, end) in spans {
            match merged.last_mut() {
                Some((_, reached)) if reached.as_ref().is_none_or(|reached| start <= *reached) => {
                    *reached = reached.take().zip(end).map(|(reached, end)| reached.max(end));
                }
                _ => merged.push((start, end)),
            }
        }
        Self(merged)
    }

    /// All else, from `least` on.
    pub(super) fn complement(self, least: &T) -> Self {
        let (starts, ends): (Vec<T>, Vec<Option<T>>) = self.0.into_iter().unzip();
        let gap_starts = std::iter::once(least.clone()).chain(ends.into_iter().flatten());
        Self::union(gap_starts.zip(starts.into_iter().map(Some).chain([None])))
    }

    /// The items that are in every set: the complement of the union of their complements.
    pub(super) fn intersection(sets: impl IntoIterator<Item = Self>, least: &T) -> Self {
        Self::union(sets.into_iter().flat_map(|set| set.complement(least).0)).complement(least)
    }
}
