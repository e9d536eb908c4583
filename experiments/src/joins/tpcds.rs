//! `store_sales` against five TPC-DS tables, build and probe together.

use super::trial::{self, HIT_RATE, HUGE_PAGES, Join, Joins, Phase, ROW_WIDTH};
use super::{Side, pages};
use crate::tpcds::{self, NULL, STORE_SALES_ROWS};
use crate::{Axis, Cell, Context, Entrant, Result, Trial, Workload};
use lanebench_kernels::join::{Config, KeyType};
use rand::RngExt;
use std::cell::RefCell;
use std::collections::HashMap;

const TABLE: Axis = Axis::choice(
    "table",
    &["date_dim", "item", "customer", "customer_demographics", "store_returns"],
    "the build side",
);
const BUILD_ROWS: Axis = Axis::count("build_rows", (1, 2_000_000), "2M", "at most this many of the table's rows");
const KEPT: Axis =
    Axis::real(HIT_RATE.name, (0.0, 1.0), "1", "the fraction of the table's rows that a predicate keeps");
const PROBES: Axis = Axis::count("probes", (1, STORE_SALES_ROWS as u64), "2880404", "the first rows of store_sales");

/// The fields of `store_sales` that are join keys: date, item, customer, demographics and ticket.
const SALES_FIELDS: [usize; 5] = [0, 2, 3, 4, 9];

/// For each table, its key fields and their partners among [`SALES_FIELDS`].
const KEYS: [(&[usize], &[usize]); 5] = [(&[0], &[0]), (&[0], &[1]), (&[0], &[2]), (&[0], &[3]), (&[9, 2], &[4, 1])];

type Columns = Vec<Vec<i32>>;

/// Keeps the key columns that it generated, by table and rows.
#[derive(Default)]
pub(crate) struct Tpcds(RefCell<HashMap<(String, usize), Columns>>);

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

    fn entrants(&self) -> Vec<Entrant> {
        trial::entrants()
    }

    fn metrics(&self) -> &'static [&'static str] {
        trial::METRICS
    }

    fn memory(&self, cell: &Cell, _contestants: usize) -> usize {
        let rows = cell.count(BUILD_ROWS.name);
        200 * cell.count(PROBES.name) + rows * cell.count(ROW_WIDTH.name) + trial::table_memory(rows, 0.6)
    }

    fn prepare(&self, cell: &Cell, context: &Context, visit: &mut dyn FnMut(Trial<'_>)) -> Result<()> {
        let ((fields, partners), mut kept) = (cell.pick(&TABLE, &KEYS), self.0.borrow_mut());
        let [table, sales] = [(cell.name(TABLE.name), fields, &BUILD_ROWS), ("store_sales", &SALES_FIELDS, &PROBES)]
            .map(|(name, fields, rows)| {
                let key = (name.to_string(), cell.count(rows.name));
                kept.entry(key.clone()).or_insert_with(|| tpcds::table(name, fields, key.1));
                key
            });
        let (table, sales, config, mut rng) =
            (&kept[&table], &kept[&sales], pages::config(cell.name(HUGE_PAGES.name) == "on"), context.rng());
        let rows: Vec<usize> = (0..table[0].len()).filter(|_| rng.random_bool(cell.real(KEPT.name))).collect();
        let build =
            side(&Vec::from_iter(table.iter().map(Vec::as_slice)), &rows, Some(cell.count(ROW_WIDTH.name)), &config);
        let probes = side(
            &Vec::from_iter(partners.iter().map(|&partner| &sales[partner][..])),
            &Vec::from_iter(0..sales[0].len()),
            None,
            &config,
        );
        let joins = Joins {
            joins: vec![Join::new(build, probes, &config)],
            config,
            phase: Phase::Both,
            threads: 1,
            fits_model: false,
            context,
        };
        let enter = |variant: &str| joins.enter(variant);
        let mut trial = Trial::new(joins.items(), &enter);
        trial.notes.push(format!("{} build rows", rows.len()));
        visit(trial);
        Ok(())
    }
}
