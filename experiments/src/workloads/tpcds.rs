//! TPC-DS tables at scale factor 1, generated in process by `tpcdsgen`.

use parquet::basic::{Compression, Encoding};
use parquet::column::writer::ColumnWriter;
use parquet::data_type::ByteArray;
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterVersion};
use parquet::file::writer::SerializedFileWriter;
use std::fmt::{Display, Write};
use std::sync::Arc;
use tpcdsgen::config::{Session, SessionBuilder, Table};
use tpcdsgen::row;

pub(crate) const STORE_SALES_ROWS: usize = 2_880_404;

/// The `parquet` crate's default.
const GROUP_ROWS: usize = 1 << 20;

/// Impala's limit on a dictionary.
const MOST_ENTRIES: usize = 40_000;
const WRITE_BATCH: usize = 256;

const KEY: &str = "optional int32 @";
const MONEY: &str = "optional fixed_len_byte_array(4) @ (DECIMAL(7,2))";

/// Each column's name, and its declaration with `@` for the name.
pub(crate) const STORE_SALES_COLUMNS: [(&str, &str); 23] = [
    ("ss_sold_date_sk", KEY),
    ("ss_sold_time_sk", KEY),
    ("ss_item_sk", "required int32 @"),
    ("ss_customer_sk", KEY),
    ("ss_cdemo_sk", KEY),
    ("ss_hdemo_sk", KEY),
    ("ss_addr_sk", KEY),
    ("ss_store_sk", KEY),
    ("ss_promo_sk", KEY),
    ("ss_ticket_number", "required int64 @"),
    ("ss_quantity", KEY),
    ("ss_wholesale_cost", MONEY),
    ("ss_list_price", MONEY),
    ("ss_sales_price", MONEY),
    ("ss_ext_discount_amt", MONEY),
    ("ss_ext_sales_price", MONEY),
    ("ss_ext_wholesale_cost", MONEY),
    ("ss_ext_list_price", MONEY),
    ("ss_ext_tax", MONEY),
    ("ss_coupon_amt", MONEY),
    ("ss_net_paid", MONEY),
    ("ss_net_paid_inc_tax", MONEY),
    ("ss_net_profit", MONEY),
];

/// Stands for NULL; no field at this scale has the value.
pub(crate) const NULL: i32 = i32::MIN;

fn session() -> Session {
    SessionBuilder::new().with_scale_factor(1.0).build().expect("scale factor 1 is valid")
}

/// The given fields of each row, as integers; money is in cents. It parses the generator's text,
/// which is the one form that shows NULLs for every table.
fn columns(rows: impl Iterator<Item = impl Display>, fields: &[usize]) -> Vec<Vec<i32>> {
    let mut columns = vec![Vec::new(); fields.len()];
    let mut line = String::new();
    for row in rows {
        line.clear();
        write!(line, "{row}").expect("a string takes any text");
        line.retain(|letter| letter != '.');
        let texts: Vec<&str> = line.split('|').collect();
        for (column, &field) in columns.iter_mut().zip(fields) {
            column.push(if texts[field].is_empty() {
                NULL
            } else {
                texts[field].parse().expect("keys and money are integers")
            });
        }
    }
    columns
}

/// Some fields, by number, of the first `most_rows` rows of a table.
pub(crate) fn table(name: &str, fields: &[usize], most_rows: usize) -> Vec<Vec<i32>> {
    macro_rules! generate {
        ($generator:ident, $counted:ident) => {
            columns(
                row::$generator::new(session(), session().get_scaling().get_row_count(Table::$counted)).take(most_rows),
                fields,
            )
        };
    }
    match name {
        "store_sales" => generate!(StoreSalesRowGenerator, StoreSales),
        "store_returns" => generate!(StoreReturnsRowGenerator, StoreSales),
        "date_dim" => generate!(DateDimRowGenerator, DateDim),
        "item" => generate!(ItemRowGenerator, Item),
        "customer" => generate!(CustomerRowGenerator, Customer),
        _ => generate!(CustomerDemographicsRowGenerator, CustomerDemographics),
    }
}

/// The first `rows` of `store_sales`, as Impala writes them: pages of 64 KiB,
/// fixed-length decimals, and PLAIN pages once a dictionary is full.
pub(crate) fn store_sales_file(rows: usize, codec: Compression) -> parquet::errors::Result<Vec<u8>> {
    let fields: String =
        STORE_SALES_COLUMNS.iter().map(|(name, declaration)| declaration.replace('@', name) + ";").collect();
    let schema = parquet::schema::parser::parse_message_type(&format!("message store_sales {{ {fields} }}"))?;
    // The writer looks at a dictionary's size after each batch, and gives fixed lengths one only in version 2.
    let entries = MOST_ENTRIES - WRITE_BATCH;
    let properties = WriterProperties::builder()
        .set_writer_version(WriterVersion::PARQUET_2_0)
        .set_compression(codec)
        .set_encoding(Encoding::PLAIN)
        .set_statistics_enabled(EnabledStatistics::None)
        .set_write_batch_size(WRITE_BATCH)
        .set_data_page_size_limit(64 << 10)
        .set_data_page_row_count_limit(usize::MAX)
        .set_dictionary_page_size_limit(4 * entries)
        .set_column_dictionary_page_size_limit("ss_ticket_number".into(), 8 * entries);
    let mut file = SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::new(properties.build()))?;
    let columns = table("store_sales", &(0..STORE_SALES_COLUMNS.len()).collect::<Vec<_>>(), rows);
    for first in (0..rows).step_by(GROUP_ROWS) {
        let mut group = file.next_row_group()?;
        for column in &columns {
            let column = &column[first..rows.min(first + GROUP_ROWS)];
            let levels: Vec<i16> = column.iter().map(|&value| i16::from(value != NULL)).collect();
            let values = column.iter().copied().filter(|&value| value != NULL);
            let mut writer = group.next_column()?.expect("the schema has these columns");
            match writer.untyped() {
                ColumnWriter::Int32ColumnWriter(writer) => {
                    writer.write_batch(&values.collect::<Vec<_>>(), Some(&levels), None)?
                }
                ColumnWriter::Int64ColumnWriter(writer) => {
                    writer.write_batch(&values.map(i64::from).collect::<Vec<_>>(), None, None)?
                }
                ColumnWriter::FixedLenByteArrayColumnWriter(writer) => {
                    let bytes = bytes::Bytes::from(values.flat_map(i32::to_be_bytes).collect::<Vec<_>>());
                    let value = |start: usize| ByteArray::from(bytes.slice(start..start + 4)).into();
                    writer.write_batch(
                        &(0..bytes.len()).step_by(4).map(value).collect::<Vec<_>>(),
                        Some(&levels),
                        None,
                    )?
                }
                _ => unreachable!("the schema has only integers and decimals"),
            };
            writer.close()?;
        }
        group.close()?;
    }
    file.into_inner()
}
