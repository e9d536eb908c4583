//! A fingerprint of a query's rows. It takes little memory to keep, and does not depend on the rows' order.

use crate::workloads::arrays::batch::Batch;
use crate::{Checked, Refusal};
use lanebench_kernels::column::ValueType;
use lanebench_oracle::mismatch;
use serde::{Deserialize, Serialize};
use std::hash::{DefaultHasher, Hasher};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Digest {
    pub(super) rows: usize,
    /// The sum of each column's hashes, and then that of the whole rows'.
    sums: Vec<u64>,
}

/// Gathers a digest from batches of single columns.
pub(super) struct Digester<'a> {
    /// `None` for a column of which only the NULLs can be compared.
    types: &'a [Option<ValueType>],
    counts: Vec<usize>,
    sums: Vec<u64>,
    row_hashes: Vec<u64>,
}

/// A number may come in more or fewer bytes than it is stored in.
fn hash(column: usize, value_type: Option<ValueType>, value: Option<&[u8]>) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write_usize(2 * column + usize::from(value.is_some()));
    match value_type.zip(value) {
        Some((ValueType::String, text)) => hasher.write(text),
        Some((value_type, bytes)) => {
            let mut extended = [if bytes.last() >= Some(&0x80) { 0xff } else { 0 }; 16];
            extended.iter_mut().zip(bytes).for_each(|(out, byte)| *out = *byte);
            hasher.write(&extended[..if let ValueType::Fixed(_) = value_type { 16 } else { value_type.slot_size() }]);
        }
        None => {}
    }
    hasher.finish()
}

impl<'a> Digester<'a> {
    pub(super) fn new(types: &'a [Option<ValueType>]) -> Self {
        Self { types, counts: vec![0; types.len()], sums: vec![0; types.len()], row_hashes: Vec::new() }
    }

    pub(super) fn add(&mut self, column: usize, batch: Batch<'_>) {
        let (Batch::Values(len, value), Some(&value_type)) = (batch, self.types.get(column)) else { return };
        let first = self.counts[column];
        self.counts[column] += len;
        self.row_hashes.resize(self.row_hashes.len().max(first + len), 0);
        for (row, row_hash) in self.row_hashes[first..first + len].iter_mut().enumerate() {
            let hash = hash(column, value_type, value(row));
            *row_hash ^= hash;
            self.sums[column] = self.sums[column].wrapping_add(hash);
        }
    }

    pub(super) fn finish(mut self) -> Digest {
        self.sums.push(self.row_hashes.iter().fold(0, |sum, &hash| sum.wrapping_add(hash)));
        Digest { rows: self.row_hashes.len(), sums: self.sums }
    }
}

impl Digest {
    pub(super) fn compare(&self, actual: &Self, columns: &[&str]) -> Checked<()> {
        mismatch::compare_count("row", self.rows, actual.rows)?;
        match self
            .sums
            .iter()
            .zip(&actual.sums)
            .position(|(expected, actual)| expected != actual)
            .map(|place| columns.get(place))
        {
            Some(Some(column)) => Err(Refusal::wrong(format!("its values of `{column}` are not the oracle's"))),
            Some(None) => Err(Refusal::wrong("its columns have the right values, but not in the same rows")),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_knows_rows_in_any_order_and_width_and_no_others() {
        let digest = |columns: [[Option<&'static [u8]>; 2]; 2]| {
            let mut digester = Digester::new(&[Some(ValueType::Bits32), Some(ValueType::String)]);
            (0..2).for_each(|column| digester.add(column, Batch::Values(2, &|row| columns[column][row])));
            digester.finish()
        };
        let expected = digest([[Some(&[0xff; 4]), None], [Some(b"a"), Some(b"")]]);
        let verdict = |columns| expected.compare(&digest(columns), &["n", "s"]).map_err(|refusal| refusal.to_string());
        assert_eq!(verdict([[None, Some(&[0xff])], [Some(b""), Some(b"a")]]), Ok(()));
        assert!(verdict([[Some(&[0xff]), None], [Some(b"a"), None]]).unwrap_err().contains("`s`"));
        assert!(verdict([[None, Some(&[0xff])], [Some(b"a"), Some(b"")]]).unwrap_err().contains("same rows"));
    }
}
