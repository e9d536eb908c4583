//! WHERE clauses against SQL's own rules, and statistics that must not lose a row.

mod common;

use common::{Folder, schema, with_footer};
use lanebench_experiments::parquet_io::ParquetTable;
use lanebench_experiments::{Isa, print_where};
use parquet::basic::Compression;
use parquet::column::writer::ColumnWriter;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

const ROWS: usize = 3000;

/// Each column's declaration, and its values in SQL's order: as a literal, and as the writer parses it.
const COLUMNS: [(&str, &[(&str, &str)]); 7] = [
    ("int32 c0", &[("-2147483648", "-2147483648"), ("-1", "-1"), ("0", "0"), ("7", "7"), ("2147483647", "2147483647")]),
    (
        "int32 c1 (UINT_32)",
        &[("0", "0"), ("2147483647", "2147483647"), ("2147483648", "-2147483648"), ("4294967295", "-1")],
    ),
    (
        "double c2",
        &[("'-inf'", "-inf"), ("-0.1", "-0.1"), ("0", "-0"), ("1e3", "1000"), ("'inf'", "inf"), ("'NaN'", "-NaN")],
    ),
    (
        "binary c3 (UTF8)",
        &[("''", ""), ("'a'", "a"), ("'a long special one'", "a long special one"), ("'it''s'", "it's"), ("'é'", "é")],
    ),
    ("boolean c4", &[("false", "false"), ("true", "true")]),
    (
        "int64 c5 (TIMESTAMP_MILLIS)",
        &[
            ("'1969-12-31 23:59:59.5'", "-500"),
            ("date '1970-01-02'", "86400000"),
            ("'1970-01-02T01:00:01+01'", "86401000"),
        ],
    ),
    (
        "fixed_len_byte_array(16) c6 (DECIMAL(38,18))",
        &[("-0.5", "-500000000000000000"), ("0", "0"), ("100", "100000000000000000000")],
    ),
];

/// For each column and row, the place of its value among the column's, unless it is NULL.
type Ranks = Vec<Vec<Option<usize>>>;
/// For each row, true, false or unknown.
type Truths = Vec<Option<bool>>;

/// Values come in runs, so that statistics rule out some pages.
fn draw_ranks(rng: &mut Pcg64Mcg) -> Ranks {
    let column = |(_, values): &(&str, &[(&str, &str)])| {
        let mut rank = None;
        let next = |_| {
            rank = if rng.random_bool(0.01) { rng.random_range(0..=values.len()).checked_sub(1) } else { rank };
            rank
        };
        (0..ROWS).map(next).collect()
    };
    COLUMNS.iter().map(column).collect()
}

/// Three row groups of small pages, with the rows' numbers as `id`.
fn file(ranks: &Ranks, has_dictionaries: bool) -> Vec<u8> {
    fn parsed<T: std::str::FromStr<Err: std::fmt::Debug>>(texts: &[&str]) -> Vec<T> {
        texts.iter().map(|text| text.parse().unwrap()).collect()
    }
    let fields: String = COLUMNS.iter().map(|(declaration, _)| format!("optional {declaration};")).collect();
    let properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_dictionary_enabled(has_dictionaries)
        .set_write_batch_size(100)
        .set_data_page_row_count_limit(100);
    let mut file = SerializedFileWriter::new(
        Vec::new(),
        schema(&format!("{fields} optional int32 id;")).into(),
        properties.build().into(),
    )
    .unwrap();
    let numbers: Vec<String> = (0..ROWS).map(|row| row.to_string()).collect();
    for first in (0..ROWS).step_by(1000) {
        let mut group = file.next_row_group().unwrap();
        for column in ranks.iter().zip(COLUMNS).map(Some).chain([None]) {
            let value = |row: usize| {
                column.map_or(Some(&numbers[row][..]), |(ranked, (_, values))| ranked[row].map(|rank| values[rank].1))
            };
            let texts: Vec<&str> = (first..first + 1000).filter_map(value).collect();
            let levels: Vec<i16> = (first..first + 1000).map(|row| value(row).is_some().into()).collect();
            let (mut writer, levels) = (group.next_column().unwrap().unwrap(), Some(&levels[..]));
            match writer.untyped() {
                ColumnWriter::Int32ColumnWriter(typed) => typed.write_batch(&parsed(&texts), levels, None),
                ColumnWriter::Int64ColumnWriter(typed) => typed.write_batch(&parsed(&texts), levels, None),
                ColumnWriter::DoubleColumnWriter(typed) => typed.write_batch(&parsed(&texts), levels, None),
                ColumnWriter::BoolColumnWriter(typed) => typed.write_batch(&parsed(&texts), levels, None),
                ColumnWriter::ByteArrayColumnWriter(typed) => {
                    typed.write_batch(&Vec::from_iter(texts.iter().map(|&text| text.into())), levels, None)
                }
                ColumnWriter::FixedLenByteArrayColumnWriter(typed) => {
                    let values = parsed::<i128>(&texts).into_iter().map(|number| number.to_be_bytes().to_vec().into());
                    typed.write_batch(&Vec::from_iter(values), levels, None)
                }
                _ => unreachable!(),
            }
            .unwrap();
            writer.close().unwrap();
        }
        group.close().unwrap();
    }
    file.into_inner().unwrap()
}

/// A predicate, and what SQL's three-valued logic makes of it.
fn draw_predicate(rng: &mut Pcg64Mcg, ranks: &Ranks, depth: usize) -> (String, Truths) {
    let column = rng.random_range(0..COLUMNS.len());
    let [a, b] = [(); 2].map(|()| rng.random_range(0..COLUMNS[column].1.len()));
    let [first, second] = [a, b].map(|rank| COLUMNS[column].1[rank].0);
    let of = |column: usize, holds: &dyn Fn(usize) -> bool| ranks[column].iter().map(|rank| rank.map(holds)).collect();
    match rng.random_range(0..if depth == 0 { 8 } else { 20 }) {
        0 => (format!("c{column} is not null"), ranks[column].iter().map(|rank| Some(rank.is_some())).collect()),
        1 => (format!("c{column} != {first}"), of(column, &|rank| rank != a)),
        2 => (format!("c{column} <= {first}"), of(column, &|rank| rank <= a)),
        3 => (format!("{first} < c{column}"), of(column, &|rank| a < rank)),
        4 => (format!("c{column} between {first} and {second}"), of(column, &|rank| (a..=b).contains(&rank))),
        5 => (format!("c{column} not in ({first}, {second})"), of(column, &|rank| rank != a && rank != b)),
        6 => (
            format!("c{column} in ({first}, NULL)"),
            ranks[column].iter().map(|&rank| (rank == Some(a)).then_some(true)).collect(),
        ),
        7 => {
            let patterns: [(&str, &[usize]); 4] =
                [("a%", &[1, 2]), ("%special%", &[2]), ("_", &[1, 4]), ("%", &[0, 1, 2, 3, 4])];
            let (pattern, matching) = patterns.choose(rng).unwrap();
            (format!("c3 like '{pattern}'"), of(3, &|rank| matching.contains(&rank)))
        }
        8..=11 => {
            let (text, truths) = draw_predicate(rng, ranks, depth - 1);
            (format!("not ({text})"), truths.into_iter().map(|truth| truth.map(|holds| !holds)).collect())
        }
        kind => {
            let [(left, ours), (right, theirs)] = [(); 2].map(|()| draw_predicate(rng, ranks, depth - 1));
            let (word, decisive) = if kind % 2 == 0 { ("or", true) } else { ("AND", false) };
            let join = |(a, b): (Option<bool>, Option<bool>)| {
                if [a, b].contains(&Some(decisive)) { Some(decisive) } else { a.and(b) }
            };
            (format!("({left}) {word} ({right})"), ours.into_iter().zip(theirs).map(join).collect())
        }
    }
}

fn printed(folder: &Folder, column: &str, predicate: &str, variant: Option<&str>) -> std::io::Result<Vec<String>> {
    let mut out = Vec::new();
    print_where(
        &ParquetTable::open_whole(&[folder.path("t.parquet")]).unwrap(),
        (column, predicate),
        variant,
        Isa::Any,
        &mut out,
    )?;
    Ok(String::from_utf8(out).unwrap().lines().map(String::from).collect())
}

fn sample() -> (Folder, Ranks) {
    let (folder, ranks) = (Folder::new(), draw_ranks(&mut Pcg64Mcg::seed_from_u64(1)));
    folder.write("t.parquet", file(&ranks, true));
    (folder, ranks)
}

#[test]
fn random_predicates_keep_the_rows_that_sql_keeps() {
    let folder = Folder::new();
    for seed in 0..4 {
        let rng = &mut Pcg64Mcg::seed_from_u64(seed);
        let ranks = draw_ranks(rng);
        folder.write("t.parquet", file(&ranks, seed % 2 == 0));
        for variant in [None, Some("wide"), Some("per-value")].repeat(40) {
            let (text, truths) = draw_predicate(rng, &ranks, 3);
            let expected: Vec<String> =
                (0..ROWS).filter(|&row| truths[row] == Some(true)).map(|row| row.to_string()).collect();
            assert!(printed(&folder, "id", &text, variant).unwrap() == expected, "seed {seed}, {variant:?}: {text}");
        }
    }
}

#[test]
fn every_type_prints_as_it_does_without_a_predicate() {
    let (folder, _) = sample();
    for column in (0..COLUMNS.len()).map(|number| format!("c{number}")) {
        let all = folder.run(&format!("decode t.parquet --column {column}"));
        let kept = folder.run(&format!("decode t.parquet --column {column} --where id>=1234"));
        assert!(kept.lines().eq(all.lines().skip(1234)), "{column}");
    }
}

#[test]
fn a_literal_between_two_values_is_not_rounded() {
    let (folder, _) = sample();
    for (predicate, rows) in
        [("id < 1.5", 2), ("id = 1.5", 0), ("id > -0.5", ROWS), ("id < 1e40", ROWS), ("1 = 1 and id < 3;", 3)]
    {
        assert_eq!(printed(&folder, "id", predicate, None).unwrap().len(), rows, "{predicate}");
    }
}

#[test]
fn a_predicate_that_makes_no_sense_is_refused_with_its_cause() {
    let (folder, _) = sample();
    let deep = format!("{}id = 1", "(".repeat(10_000));
    for (predicate, cause) in [
        ("c5 > 2020", "a timestamp such as"),
        ("c3 = 5", "text in single quotes"),
        ("c0 like 'a%'", "LIKE needs text"),
        ("c3 = 'open", "never closed"),
        ("c0 < c3", "compared"),
        ("c0 = 1 c1 = 2", "AND or OR"),
        ("c0 in ()", "a column or a value"),
        (&deep, "limit of 64"),
    ] {
        let error = printed(&folder, "id", predicate, None).unwrap_err().to_string();
        assert!(error.contains(cause), "{predicate}: {error}");
    }
}

#[test]
fn statistics_skip_a_row_group_unless_they_are_known_to_be_unreliable() {
    let (folder, ranks) = sample();
    // They claim that each column holds only zeros.
    let mut honest = file(&ranks, true);
    // The test's reader of footers knows only the first kind of column order, which is field 1 of its union.
    let float_order = honest.windows(3).rposition(|bytes| bytes == [0x2c, 0, 0]).unwrap();
    honest[float_order] = 0x1c;
    let lie = |states_order: bool, has_index: bool| {
        with_footer(&honest, |footer| {
            footer.column_orders.take_if(|_| !states_order);
            for chunk in footer.row_groups.iter_mut().flat_map(|group| &mut group.columns) {
                chunk.column_index_offset.take_if(|_| !has_index);
                chunk.column_index_length.take_if(|_| !has_index);
                let statistics = chunk.meta_data.as_mut().unwrap().statistics.as_mut().unwrap();
                [&mut statistics.min_value, &mut statistics.max_value, &mut statistics.min, &mut statistics.max]
                    .into_iter()
                    .flatten()
                    .for_each(|bytes| bytes.fill(0));
            }
        })
    };
    let count = |predicate: &str| printed(&folder, "id", predicate, None).unwrap().len();
    let [text, not_a_number] = ["c3 >= 'é'", "c2 > 'inf'"].map(count);
    assert!(text > 0 && not_a_number > 0);
    folder.write("t.parquet", lie(false, false));
    assert_eq!(["c3 >= 'é'", "c2 > 'inf'", "id > 5"].map(count), [text, not_a_number, 0]);
    folder.write("t.parquet", lie(true, false));
    assert_eq!(["c3 >= 'é'", "c2 > 'inf'"].map(count), [0, not_a_number]);
    folder.write("t.parquet", lie(true, true));
    assert_eq!(["c3 >= 'é'", "id > 5"].map(count), [text, ROWS - 6], "the page index contradicts the bounds");
}

#[test]
fn a_timed_scan_says_what_it_keeps_and_builds_no_peer_unasked() {
    let (folder, _) = sample();
    let said = folder.shell(
        "XDG_CACHE_HOME=$PWD/cache \"$LANEBENCH\" run filtered-scan --quick --input t.parquet --set output=arrays \
         --set codec=stored,none --set 'predicate=id between 1000 and 1149' 2>&1",
    );
    for words in ["keeps 150 of 3000 rows", "statistics rule out 93.3%", "--build-peers"] {
        assert!(said.split_whitespace().collect::<Vec<_>>().join(" ").contains(words), "{words}: {said}");
    }
    assert!(!folder.column("results/filtered-scan", "status").contains(&"wrong".into()));
}
