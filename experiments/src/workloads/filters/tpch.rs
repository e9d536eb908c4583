//! The scans that TPC-H's queries make of `lineitem`, `orders` and `part`.

use super::query::TableQuery;
use super::variants::{OUTPUT, THREADS, filtered_workload};
use crate::workloads::arrays::trial::ARROW_BATCH;
use crate::workloads::columns::synthetic::BATCH_SIZE;
use crate::workloads::tpch::{self, ROWS, Table, WRITER};
use crate::workloads::written::{self, CODEC};
use crate::{Axis, Case, Context, Result, Trial, Workload};

macro_rules! queries {
    ($($name:literal: $table:ident, $select:literal, $predicate:literal;)+) => {
        const QUERY: Axis = Axis::choice("query", &[$($name),+], "the query whose scan it is; the last six are not TPC-H's");
        const QUERIES: &[(Table, &str, &str)] = &[$((Table::$table, $select, $predicate)),+];
    };
}

// For each, the columns that the rest of the query needs, and the conditions on the one table, with the specification's
// validation values. Where a query filters two of the tables, its plain name is for `lineitem`.
queries! {
    "q1": Lineitem, "l_returnflag+l_linestatus+l_quantity+l_extendedprice+l_discount+l_tax", "l_shipdate <= '1998-09-02'";
    "q2": Part, "p_partkey+p_mfgr", "p_size = 15 and p_type like '%BRASS'";
    "q3": Lineitem, "l_orderkey+l_extendedprice+l_discount", "l_shipdate > '1995-03-15'";
    "q3-orders": Orders, "o_orderkey+o_custkey+o_orderdate+o_shippriority", "o_orderdate < '1995-03-15'";
    "q4": Lineitem, "l_orderkey", "l_commitdate < l_receiptdate";
    "q4-orders": Orders, "o_orderkey+o_orderpriority", "o_orderdate >= '1993-07-01' and o_orderdate < '1993-10-01'";
    "q5": Orders, "o_orderkey+o_custkey", "o_orderdate >= '1994-01-01' and o_orderdate < '1995-01-01'";
    "q6": Lineitem, "l_extendedprice+l_discount",
        "l_shipdate >= '1994-01-01' and l_shipdate < '1995-01-01' and l_discount between 0.05 and 0.07 and l_quantity < 24";
    "q7": Lineitem, "l_orderkey+l_suppkey+l_extendedprice+l_discount+l_shipdate", "l_shipdate between '1995-01-01' and '1996-12-31'";
    "q8": Orders, "o_orderkey+o_custkey+o_orderdate", "o_orderdate between '1995-01-01' and '1996-12-31'";
    "q8-part": Part, "p_partkey", "p_type = 'ECONOMY ANODIZED STEEL'";
    "q9": Part, "p_partkey", "p_name like '%green%'";
    "q9-lineitem": Lineitem, "l_orderkey+l_partkey+l_suppkey+l_quantity+l_extendedprice+l_discount", "";
    "q9-orders": Orders, "o_orderkey+o_orderdate", "";
    "q10": Lineitem, "l_orderkey+l_extendedprice+l_discount", "l_returnflag = 'R'";
    "q10-orders": Orders, "o_orderkey+o_custkey", "o_orderdate >= '1993-10-01' and o_orderdate < '1994-01-01'";
    "q12": Lineitem, "l_orderkey+l_shipmode",
        "l_shipmode in ('MAIL', 'SHIP') and l_commitdate < l_receiptdate and l_shipdate < l_commitdate \
         and l_receiptdate >= '1994-01-01' and l_receiptdate < '1995-01-01'";
    "q13": Orders, "o_orderkey+o_custkey", "o_comment not like '%special%requests%'";
    "q14": Lineitem, "l_partkey+l_extendedprice+l_discount", "l_shipdate >= '1995-09-01' and l_shipdate < '1995-10-01'";
    "q14-part": Part, "p_partkey+p_type", "";
    "q15": Lineitem, "l_suppkey+l_extendedprice+l_discount", "l_shipdate >= '1996-01-01' and l_shipdate < '1996-04-01'";
    "q16": Part, "p_partkey+p_brand+p_type+p_size",
        "p_brand <> 'Brand#45' and p_type not like 'MEDIUM POLISHED%' and p_size in (49, 14, 23, 45, 19, 3, 36, 9)";
    "q17": Part, "p_partkey", "p_brand = 'Brand#23' and p_container = 'MED BOX'";
    "q17-lineitem": Lineitem, "l_partkey+l_quantity+l_extendedprice", "";
    "q18": Lineitem, "l_orderkey+l_quantity", "";
    "q18-orders": Orders, "o_orderkey+o_custkey+o_totalprice+o_orderdate", "";
    "q19": Lineitem, "l_partkey+l_quantity+l_extendedprice+l_discount",
        "l_shipmode in ('AIR', 'AIR REG') and l_shipinstruct = 'DELIVER IN PERSON' \
         and (l_quantity between 1 and 11 or l_quantity between 10 and 20 or l_quantity between 20 and 30)";
    "q19-part": Part, "p_partkey+p_brand+p_container+p_size",
        "p_brand = 'Brand#12' and p_container in ('SM CASE', 'SM BOX', 'SM PACK', 'SM PKG') and p_size between 1 and 5 \
         or p_brand = 'Brand#23' and p_container in ('MED BAG', 'MED BOX', 'MED PKG', 'MED PACK') and p_size between 1 and 10 \
         or p_brand = 'Brand#34' and p_container in ('LG CASE', 'LG BOX', 'LG PACK', 'LG PKG') and p_size between 1 and 15";
    "q20": Lineitem, "l_partkey+l_suppkey+l_quantity", "l_shipdate >= '1994-01-01' and l_shipdate < '1995-01-01'";
    "q20-part": Part, "p_partkey", "p_name like 'forest%'";
    "q21": Lineitem, "l_orderkey+l_suppkey", "l_receiptdate > l_commitdate";
    "q21-orders": Orders, "o_orderkey", "o_orderstatus = 'F'";
    "q22": Orders, "o_custkey", "";
    "like": Lineitem, "l_orderkey", "l_comment like '%special%'";
    "comment-range": Lineitem, "l_orderkey", "l_comment between 'b' and 'c'";
    "key-range": Lineitem, "l_orderkey+l_extendedprice+l_shipdate", "l_orderkey between 300000 and 310000";
    "all-lineitem": Lineitem, "*", "";
    "all-orders": Orders, "*", "";
    "all-part": Part, "*", "";
}

pub(crate) struct TpchScan;

impl Workload for TpchScan {
    filtered_workload!("tpch-scan");

    fn axes(&self) -> Vec<Axis> {
        vec![QUERY, CODEC, WRITER, THREADS, OUTPUT, BATCH_SIZE, ARROW_BATCH, ROWS]
    }

    fn memory(&self, case: &Case, _variants: usize) -> usize {
        tpch::memory(case)
    }

    fn prepare(&self, case: &Case, context: &Context, visit: &mut dyn FnMut(Trial<'_>)) -> Result<()> {
        let (table, select, predicate) = case.pick(&QUERY, QUERIES);
        let Some(table) = &tpch::parquet(table, case.name(CODEC.name), case, context)? else {
            return Trial::skip(written::NO_WRITER, visit);
        };
        TableQuery { table, select, predicate: Some(predicate).filter(|text| !text.is_empty()), keeps_codec: true }
            .visit(case, context, visit)
    }
}
