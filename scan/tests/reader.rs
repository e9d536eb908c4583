//! The public reader returns what was written, as valid arrays, and turns any damage into an error.

mod common;

use arrow_array::{BooleanArray, RecordBatch};
use arrow_schema::ArrowError;
use common::{CLAUSES, LAYOUTS, file, number, saved, table};
use lanebench_scan::{Error, Scan};
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, Encoding};
use parquet::file::properties::{WriterProperties, WriterVersion};

fn read(scan: Scan) -> Result<Vec<RecordBatch>, Error> {
    let typed = |error| match error {
        ArrowError::ExternalError(cause) => *cause.downcast().expect("it is the reader's error"),
        other => panic!("{other}"),
    };
    let batches: Vec<RecordBatch> = scan.open()?.collect::<Result<_, _>>().map_err(typed)?;
    batches.iter().flat_map(RecordBatch::columns).for_each(|array| array.to_data().validate_full().unwrap());
    Ok(batches)
}

fn assert_rows(batches: &[RecordBatch], expected: &RecordBatch, what: &str) {
    let mut done = 0;
    for batch in batches {
        for (column, field) in batch.schema().fields().iter().enumerate() {
            let wanted = expected.column(column).slice(done, batch.num_rows());
            assert!(batch.column(column) == &wanted, "{what}: {} from row {done}", field.name());
        }
        done += batch.num_rows();
    }
    assert_eq!(done, expected.num_rows(), "{what}");
}

#[test]
fn every_layout_gives_the_rows_that_pass_in_their_order() {
    for layout in 0..LAYOUTS {
        let (rows, seed) = ([3000, 1, 40_000, 700][layout % 4], layout as u64);
        let table = table(rows, seed);
        let path = saved(&file(&table, layout));
        for (place, (clause, passes)) in CLAUSES.iter().enumerate() {
            let mask = BooleanArray::from_iter((0..rows).map(|row| Some(passes(row as i64, number(row, seed)))));
            let batches = read(Scan::new([path.path()]).filter(*clause).threads(1 + place % 3)).unwrap();
            let expected = arrow_select::filter::filter_record_batch(&table, &mask).unwrap();
            assert_rows(&batches, &expected, &format!("layout {layout}, {clause}"));
        }
    }
}

#[test]
fn a_row_group_of_several_slices_is_read_by_several_threads() {
    let table = table(400_000, 1).project(&[0, 6, 8]).unwrap();
    for layout in [2, 5] {
        let path = saved(&file(&table, layout));
        assert_rows(&read(Scan::new([path.path()]).threads(3)).unwrap(), &table, "all rows");
    }
}

#[test]
fn a_key_is_found_anywhere_in_long_zstd_pages() {
    let table = table(120_000, 1).project(&[0, 3, 4, 9]).unwrap();
    for version in [WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0] {
        let properties = WriterProperties::builder()
            .set_writer_version(version)
            .set_compression(Compression::ZSTD(Default::default()))
            .set_dictionary_enabled(false)
            .set_encoding(Encoding::PLAIN)
            .set_data_page_row_count_limit(usize::MAX)
            .set_data_page_size_limit(usize::MAX);
        let mut writer = ArrowWriter::try_new(Vec::new(), table.schema(), Some(properties.build())).unwrap();
        writer.write(&table).unwrap();
        let path = saved(&writer.into_inner().unwrap());
        for row in [0, 1, 16_383, 16_384, 40_001, 59_999, 119_999] {
            let batches = read(Scan::new([path.path()]).filter(format!("id = {row}"))).unwrap();
            assert_rows(&batches, &table.slice(row, 1), &format!("row {row}"));
        }
    }
}

#[test]
fn damage_gives_an_error_that_names_the_file_or_else_valid_arrays() {
    let mut errors = 0;
    for layout in 0..LAYOUTS {
        let sound = file(&table(200, 1), layout);
        for at in (layout..sound.len()).step_by(sound.len() / 60) {
            let mut damaged = sound.clone();
            damaged[at] ^= 0x81;
            let path = saved(&damaged);
            if let Err(error) = read(Scan::new([path.path()]).threads(1)) {
                assert!(error.to_string().contains(path.path().to_str().unwrap()), "{error}");
                errors += 1;
            }
        }
    }
    assert!(errors > 100, "{errors}");
}

#[test]
fn a_list_whose_levels_end_too_soon_is_damaged() {
    let sound = file(&table(60, 1).project(&[0, 12]).unwrap(), 0);
    let is_refused = |at: usize| {
        let mut damaged = sound.clone();
        damaged[at] = 0;
        read(Scan::new([saved(&damaged).path()]).filter("id in (5, 38)").threads(1))
            .is_err_and(|error| error.to_string().contains("list"))
    };
    assert!((0..sound.len()).filter(|&at| is_refused(at)).count() > 10);
}

#[test]
fn a_file_that_is_cut_short_meanwhile_is_an_error() {
    let path = saved(&file(&table(40_000, 1), 0));
    let mut batches = Scan::new([path.path()]).threads(1).open().unwrap();
    batches.next().unwrap().unwrap();
    path.as_file().set_len(1000).unwrap();
    assert!(batches.any(|batch| batch.is_err()));
}
