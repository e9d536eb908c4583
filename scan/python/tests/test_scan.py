import duckdb
import lanebench
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROWS = 300_000


@pytest.fixture
def sales(tmp_path):
    ids = range(ROWS)
    table = pa.table({"id": ids, "note": [f"the note of sale {n}" if n % 7 else None for n in ids]})
    pq.write_table(table, tmp_path / "sales.parquet", row_group_size=50_000)
    return tmp_path


def test_each_consumer_gets_the_same_rows_from_one_scan(sales):
    rows = lanebench.scan(sales, select=["id", "note"], where="id >= 10 and note is not null", threads=2)
    expected = [n for n in range(10, ROWS) if n % 7]
    table = pa.table(rows)
    table.validate(full=True)
    assert table["id"].to_pylist() == expected
    assert pl.DataFrame(rows)["note"][-1] == f"the note of sale {expected[-1]}"
    assert duckdb.sql("select sum(id) from rows").fetchall() == [(sum(expected),)]


def test_errors_name_their_cause(sales):
    with pytest.raises(FileNotFoundError, match="missing"):
        lanebench.scan([sales / "missing"])
    with pytest.raises(ValueError, match="did you mean `note`"):
        lanebench.scan(str(sales), select="notes")


def test_a_file_that_is_cut_short_meanwhile_is_an_error(sales):
    rows = lanebench.scan(sales, threads=1)
    (sales / "sales.parquet").write_bytes(b"PAR1")
    with pytest.raises(pa.ArrowException, match="cut short"):
        pa.table(rows)
