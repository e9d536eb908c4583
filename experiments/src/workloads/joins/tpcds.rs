//! `store_sales` against five TPC-DS tables, build and probe together.

use super::schema::{BuildSide, SchemaJoins};
use super::trial::Join;
use crate::workloads::tpcds::{self, NULL, STORE_SALES_ROWS};
use crate::{Axis, Case, Context, Result};
use lanebench_kernels::join::{Config, KeyType};
use lanebench_oracle::joins::Side;

const TABLE: Axis = Axis::choice(
    "table",
    &["date_dim", "item", "customer", "customer_demographics", "store_returns"],
    "the build side",
)
.sizing();
const BUILD_ROWS: Axis =
    Axis::count("build_rows", (1, 2_000_000), "2M", "at most this many of the table's rows").sizing();
const PROBES: Axis =
    Axis::count("probes", (1, STORE_SALES_ROWS as u64), "2880404", "the first rows of store_sales").sizing();

/// The fields of `store_sales` that are join keys: date, item, customer, demographics and ticket.
const SALES_FIELDS: [usize; 5] = [0, 2, 3, 4, 9];

/// For each table, its key fields and their partners among [`SALES_FIELDS`].
const KEYS: [(&[usize], &[usize]); 5] = [(&[0], &[0]), (&[0], &[1]), (&[0], &[2]), (&[0], &[3]), (&[9, 2], &[4, 1])];

pub(crate) const TPCDS: SchemaJoins = SchemaJoins {
    name: "tpcds-join",
    axes: [TABLE, BUILD_ROWS, PROBES],
    starter_axes: &["table = [\"item\", \"customer\"]", "probes = \"1M\""],
    generator_bytes: [0, 200],
    join,
};

/// Some fields of a table's first rows, generated once in a run.
fn columns(name: &str, fields: &[usize], rows: usize, context: &Context) -> Result<Vec<Vec<i32>>> {
    let generate = || Ok(bytemuck::cast_slice(&tpcds::table(name, fields, rows).concat()).to_vec());
    let bytes = context.cached(&format!("keys-{name}-{rows}"), generate)?;
    let column = |bytes: &[u8]| bytes.chunks_exact(4).map(bytemuck::pod_read_unaligned).collect();
    Ok(bytes.chunks(bytes.len() / fields.len()).map(column).collect())
}

/// Two columns are a ticket number of 8 bytes and an item.
fn side(columns: &[&[i32]], rows: &[usize], width: Option<usize>, config: &Config) -> Side {
    let key_type = if columns.len() == 1 { KeyType::Bits32 } else { KeyType::Composite };
    Side::new(rows.len(), (key_type, columns[0].contains(&NULL)), width, config, |index, out| {
        let first = columns[0][rows[index]];
        out.extend(i64::from(first).to_le_bytes());
        out.extend(columns[1..].iter().flat_map(|column| column[rows[index]].to_le_bytes()));
        first != NULL
    })
}

fn join(case: &Case, context: &Context, build: &mut BuildSide<'_>) -> Result<Join> {
    let (fields, partners) = case.pick(&TABLE, &KEYS);
    let table = columns(case.name(TABLE.name), fields, case.count(BUILD_ROWS.name), context)?;
    let sales = columns("store_sales", &SALES_FIELDS, case.count(PROBES.name), context)?;
    let rows: Vec<usize> = (0..table[0].len()).filter(|_| (build.keeps_next)()).collect();
    let keys = Vec::from_iter(table.iter().map(Vec::as_slice));
    let probe_keys = Vec::from_iter(partners.iter().map(|&partner| &sales[partner][..]));
    let probes = side(&probe_keys, &Vec::from_iter(0..sales[0].len()), None, build.config);
    Ok(Join::new(side(&keys, &rows, Some(build.row_width), build.config), probes))
}
