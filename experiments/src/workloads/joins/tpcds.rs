//! `store_sales` against five TPC-DS tables, build and probe together.

use super::pages;
use super::trial::{self, HIT_RATE, HUGE_PAGES, Join, Joins, Phase, ROW_WIDTH};
use crate::abi::Interface;
use crate::workloads::tpcds::{self, NULL, STORE_SALES_ROWS};
use crate::{Axis, Case, Context, Result, Trial, Variant, Workload};
use lanebench_kernels::join::{Config, KeyType};
use lanebench_oracle::joins::Side;
use rand::RngExt;

const TABLE: Axis = Axis::choice(
    "table",
    &["date_dim", "item", "customer", "customer_demographics", "store_returns"],
    "the build side",
)
.sizing();
const BUILD_ROWS: Axis =
    Axis::count("build_rows", (1, 2_000_000), "2M", "at most this many of the table's rows").sizing();
pub(super) const KEPT: Axis =
    Axis::real(HIT_RATE.name, (0.0, 1.0), "1", "the fraction of the table's rows that a predicate keeps");
const PROBES: Axis =
    Axis::count("probes", (1, STORE_SALES_ROWS as u64), "2880404", "the first rows of store_sales").sizing();

/// The fields of `store_sales` that are join keys: date, item, customer, demographics and ticket.
const SALES_FIELDS: [usize; 5] = [0, 2, 3, 4, 9];

/// For each table, its key fields and their partners among [`SALES_FIELDS`].
const KEYS: [(&[usize], &[usize]); 5] = [(&[0], &[0]), (&[0], &[1]), (&[0], &[2]), (&[0], &[3]), (&[9, 2], &[4, 1])];

pub(crate) struct Tpcds;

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

impl Workload for Tpcds {
    fn name(&self) -> &'static str {
        "tpcds-join"
    }

    fn item(&self) -> &'static str {
        "probe"
    }

    fn axes(&self) -> Vec<Axis> {
        vec![TABLE, KEPT, BUILD_ROWS, ROW_WIDTH, HUGE_PAGES, PROBES]
    }

    fn variants(&self) -> Vec<Variant> {
        trial::variants()
    }

    fn starter_axes(&self) -> &'static [&'static str] {
        &["table = [\"item\", \"customer\"]", "probes = \"1M\""]
    }

    fn interface(&self) -> Option<Interface> {
        Some(Interface::Join)
    }

    fn metrics(&self) -> Vec<&str> {
        super::metrics::METRICS.into()
    }

    fn memory(&self, case: &Case, _variants: usize) -> usize {
        let rows = case.count(BUILD_ROWS.name);
        200 * case.count(PROBES.name) + rows * case.count(ROW_WIDTH.name) + trial::table_memory(rows, 0.6)
    }

    fn prepare(&self, case: &Case, context: &Context, visit: &mut dyn FnMut(Trial<'_>)) -> Result<()> {
        let (fields, partners) = case.pick(&TABLE, &KEYS);
        let table = columns(case.name(TABLE.name), fields, case.count(BUILD_ROWS.name), context)?;
        let sales = columns("store_sales", &SALES_FIELDS, case.count(PROBES.name), context)?;
        let config = pages::config(case.name(HUGE_PAGES.name) == "on", context);
        let mut rng = context.rng();
        let rows: Vec<usize> = (0..table[0].len()).filter(|_| rng.random_bool(case.real(KEPT.name))).collect();
        let build = side(
            &table.iter().map(Vec::as_slice).collect::<Vec<_>>(),
            &rows,
            Some(case.count(ROW_WIDTH.name)),
            &config,
        );
        let probes = side(
            &partners.iter().map(|&partner| &sales[partner][..]).collect::<Vec<_>>(),
            &(0..sales[0].len()).collect::<Vec<_>>(),
            None,
            &config,
        );
        let joins = Joins {
            joins: vec![Join::new(build, probes)],
            config,
            phase: Phase::Both,
            threads: 1,
            fits_model: false,
            context,
        };
        joins.visit(vec![format!("{} build rows", rows.len())], visit);
        Ok(())
    }
}
