//! A Parquet table's key columns, read into the keys that a join table takes.

use crate::parquet_io::ParquetTable;
use crate::{InputError, Result};
use lanebench_kernels::column::ValueType;
use lanebench_kernels::join::KeyType;
use lanebench_oracle::columns::{self as oracle, DAMAGED, PageRun};
use lanebench_scan::file::column::Column;
use parquet::basic::Type;

/// The most bytes of pages in a sample of probes.
const SAMPLE_BYTES: usize = 1 << 30;
/// String keys have 32-bit offsets.
const MOST_KEY_BYTES: usize = 1 << 31;

/// How the values of a pair of key columns are made comparable.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// Extended to this many bytes, the lowest first.
    Integer(usize),
    Bytes,
}

/// The columns of both sides, pair by pair, and the key that they make together.
pub(super) struct KeyColumns<'t> {
    pairs: Vec<([&'t Column; 2], Form)>,
    pub(super) key_type: KeyType,
}

/// One side's keys, or those of one of its columns.
#[derive(Default)]
pub(super) struct Keys {
    bytes: Vec<u8>,
    /// Where each ends, and whether it is NULL.
    ends: Vec<(u32, bool)>,
}

impl Keys {
    pub(super) fn len(&self) -> usize {
        self.ends.len()
    }

    pub(super) fn get(&self, row: usize) -> Option<&[u8]> {
        let start = row.checked_sub(1).map_or(0, |before| self.ends[before].0);
        let (end, is_null) = self.ends[row];
        (!is_null).then(|| &self.bytes[start as usize..end as usize])
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = Option<&[u8]>> {
        (0..self.len()).map(|row| self.get(row))
    }

    fn end_key(&mut self, is_null: bool) -> Result<()> {
        if self.bytes.len() > MOST_KEY_BYTES {
            return Err(InputError("the keys of one side take more than 2 GiB".into()));
        }
        self.ends.push((self.bytes.len() as u32, is_null));
        Ok(())
    }
}

/// What kind of values a column holds, in words that are equal for columns that can be joined, and their form.
fn kind_of(column: &Column) -> Result<(String, Form)> {
    let descriptor = &column.descriptor;
    let logical = column.logical_type();
    let refuse =
        |cause: &str| Err(InputError(format!("the column `{}` is {}: {cause}", column.name, column.signature())));
    column.stored_type().map_err(|cause| InputError(format!("the column `{}`: {cause}", column.name)))?;
    let is_decimal = logical.starts_with("DECIMAL");
    let form = match descriptor.physical_type() {
        _ if !column.item_levels.is_empty() => return refuse("a key needs one value in each row"),
        Type::INT32 => Form::Integer(4),
        Type::INT64 => Form::Integer(8),
        Type::FIXED_LEN_BYTE_ARRAY if is_decimal && descriptor.type_length() <= 16 => {
            Form::Integer((descriptor.type_length() as usize).next_power_of_two().max(4))
        }
        Type::BYTE_ARRAY if is_decimal && descriptor.type_precision() <= 38 => {
            Form::Integer(match descriptor.type_precision() {
                ..=9 => 4,
                10..=18 => 8,
                _ => 16,
            })
        }
        Type::BYTE_ARRAY | Type::FIXED_LEN_BYTE_ARRAY if !is_decimal => Form::Bytes,
        Type::INT96 => return Ok(("TIMESTAMP(INT96)".into(), Form::Bytes)),
        _ => return refuse("keys may be integers, decimals, dates, timestamps or strings"),
    };
    let kind = match form {
        Form::Bytes => "string".into(),
        _ if is_decimal => format!("decimal of scale {}", descriptor.type_scale()),
        _ if logical.is_empty() || logical.starts_with("INT") || column.is_unsigned() => "integer".into(),
        _ => logical,
    };
    Ok((kind, form))
}

fn pair_up([build, probe]: [&Column; 2]) -> Result<([&Column; 2], Form)> {
    let form = match (kind_of(build)?, kind_of(probe)?) {
        ((ours, _), (theirs, _)) if ours != theirs => {
            return Err(InputError(format!(
                "the keys have different types: build_key `{}` is {}, and probe_key `{}` is {}",
                build.name,
                build.signature(),
                probe.name,
                probe.signature()
            )));
        }
        ((_, Form::Integer(ours)), (_, Form::Integer(theirs))) => {
            // Beside a signed column, an unsigned one needs room for a sign.
            let is_mixed = build.is_unsigned() != probe.is_unsigned();
            let needed = |column: &Column, size: usize| size << usize::from(is_mixed && column.is_unsigned());
            Form::Integer(needed(build, ours).max(needed(probe, theirs)))
        }
        _ => Form::Bytes,
    };
    Ok(([build, probe], form))
}

fn append(keys: &mut Keys, piece: &PageRun, column: &Column, form: Form) -> Result<()> {
    let is_big_endian = matches!(piece.chunk.value_type, ValueType::Fixed(_) | ValueType::String);
    let is_unsigned = column.is_unsigned();
    let push = |row: &oracle::Row<'_>| {
        let start = keys.bytes.len();
        keys.bytes.extend(row.unwrap_or_default());
        if let (Some(_), Form::Integer(size)) = (row, form) {
            if is_big_endian {
                keys.bytes[start..].reverse();
            }
            let is_negative = !is_unsigned && keys.bytes[start..].last() >= Some(&0x80);
            keys.bytes.resize(start + size, if is_negative { 0xff } else { 0 });
        }
        keys.end_key(row.is_none())
    };
    oracle::with_rows(&piece.chunk.view(), 0, |rows| rows.iter().try_for_each(push))
        .unwrap_or_else(|| Err(InputError(format!("the column `{}` is {DAMAGED}", column.name))))
}

/// Every row of every file: a sample of a build side would turn hits into misses.
fn read_whole(table: &ParquetTable, column: &Column, form: Form) -> Result<Keys> {
    let mut keys = Keys::default();
    table.for_pieces(column, |_, piece| append(&mut keys, &piece, column, form)).map(|()| keys)
}

impl<'t> KeyColumns<'t> {
    /// For the build side and then the probe side, its table and its key: a column, or several with `+` between.
    pub(super) fn find(sides: [(&'t ParquetTable, &str); 2]) -> Result<Self> {
        let [build, probe] = sides.map(|(table, key)| table.find_several(key));
        let build = build?;
        let probe = probe?;
        if build.len() != probe.len() {
            return Err(InputError(format!(
                "build_key has {} columns, and probe_key has {}",
                build.len(),
                probe.len()
            )));
        }
        let mut pairs = build.into_iter().zip(probe).map(|pair| pair_up(pair.into())).collect::<Result<Vec<_>>>()?;
        pairs.sort_by_key(|&(_, form)| form != Form::Integer(8));
        let key_type = match pairs.iter().map(|&(_, form)| form).collect::<Vec<_>>()[..] {
            [Form::Integer(4)] => KeyType::Bits32,
            [Form::Integer(8)] | [Form::Integer(4), Form::Integer(4)] => KeyType::Bits64,
            [Form::Integer(8), Form::Integer(4)] => KeyType::Composite,
            _ => KeyType::String,
        };
        Ok(Self { pairs, key_type })
    }

    /// Their types, in words.
    pub(super) fn describe(&self) -> String {
        self.pairs.iter().filter_map(|([column, _], _)| Some(kind_of(column).ok()?.0)).collect::<Vec<_>>().join(" and ")
    }

    /// Whether a key is one integer.
    pub(super) fn is_integer(&self) -> bool {
        matches!(self.pairs[..], [(_, Form::Integer(4 | 8))])
    }

    /// A key is NULL if any of its columns is. Lengths keep `ab`, `c` apart from `a`, `bc`.
    fn combine(&self, mut columns: Vec<Keys>) -> Result<Keys> {
        if columns.len() == 1 {
            return Ok(columns.remove(0));
        }
        let mut keys = Keys::default();
        for row in 0..columns[0].len() {
            for (column, (_, form)) in columns.iter().zip(&self.pairs) {
                let value = column.get(row).unwrap_or_default();
                if *form == Form::Bytes {
                    keys.bytes.extend((value.len() as u32).to_le_bytes());
                }
                keys.bytes.extend(value);
            }
            keys.end_key(columns.iter().any(|column| column.get(row).is_none()))?;
        }
        Ok(keys)
    }

    pub(super) fn read_build(&self, table: &ParquetTable) -> Result<Keys> {
        let columns = self.pairs.iter().map(|&([column, _], form)| read_whole(table, column, form));
        self.combine(columns.collect::<Result<_>>()?)
    }

    /// A sample of at most `most_rows`, and which rows it has unless it has all.
    pub(super) fn read_probes(&self, table: &ParquetTable, most_rows: usize) -> Result<(Keys, Option<String>)> {
        let parts = table.choose(
            &self.pairs.iter().map(|([_, column], _)| *column).collect::<Vec<_>>(),
            most_rows,
            SAMPLE_BYTES,
        );
        let read = |&([_, column], form): &([&Column; 2], Form)| {
            let sample = column.stored_type().and_then(|stored| table.sample((column, stored), &parts, most_rows));
            let sample = sample.map_err(|cause| InputError(format!("the column `{}`: {cause}", column.name)))?;
            let mut keys = Keys::default();
            sample.pieces.iter().try_for_each(|piece| append(&mut keys, piece, column, form)).map(|()| keys)
        };
        Ok((self.combine(self.pairs.iter().map(read).collect::<Result<_>>()?)?, table.describe_sample(&parts)))
    }
}
