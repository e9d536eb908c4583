//! Generated pages have the runs that a real writer gives them.

use lanebench_oracle::cases::Dice;
use lanebench_oracle::columns::encode::{Writer, hybrid};
use parquet::data_type::Int32Type;
use parquet::file::properties::WriterProperties;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::file::writer::SerializedFileWriter;
use rand::RngExt;

/// The runs of the one page that the `parquet` crate writes for these levels.
fn by_the_parquet_crate(levels: &[i16]) -> Vec<u8> {
    let schema = parquet::schema::parser::parse_message_type("message m { optional int32 a; }").unwrap();
    let properties = WriterProperties::builder().set_dictionary_enabled(false).build();
    let mut file = SerializedFileWriter::new(Vec::new(), schema.into(), properties.into()).unwrap();
    let mut group = file.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    let values = vec![0; levels.iter().filter(|&&level| level > 0).count()];
    column.typed::<Int32Type>().write_batch(&values, Some(levels), None).unwrap();
    column.close().unwrap();
    group.close().unwrap();
    let reader = SerializedFileReader::new(bytes::Bytes::from(file.into_inner().unwrap())).unwrap();
    let page = reader.get_row_group(0).unwrap().get_column_page_reader(0).unwrap().get_next_page().unwrap().unwrap();
    let (len, rest) = page.buffer().split_first_chunk().unwrap();
    rest[..u32::from_le_bytes(*len) as usize].into()
}

#[test]
fn the_impala_rule_gives_the_bytes_of_the_parquet_crate() {
    let mut rng = Dice::seeded(0);
    for null_ratio in [0.0, 0.01, 0.04, 0.3, 0.9] {
        let levels: Vec<u32> = (0..20_000).map(|_| u32::from(!rng.random_bool(null_ratio))).collect();
        let narrow: Vec<i16> = levels.iter().map(|&level| level as i16).collect();
        assert_eq!(hybrid(&levels, 1, Writer::Impala), by_the_parquet_crate(&narrow), "{null_ratio}");
    }
}
