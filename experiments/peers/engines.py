"""Polars, DuckDB, DataFusion and ClickHouse as peers, and the writers of test files.

    version NAME                       prints the engine's version
    write WRITER CODEC SOURCE TARGET   writes a Parquet file anew
    serve NAME                         answers each line of JSON with {"done": number} or {"failed": cause}

The requests are {"open": query}, {"choose": null} for the number of the fastest setting, {"use": setting},
{"wake": null}, {"run": null}, and {"save": path} for the result as an Arrow stream.
"""

import collections
import datetime
import decimal
import functools
import importlib
import json
import operator
import os
import re
import sys
import time
from typing import Any

import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet

Tree = dict[str, Any]
# By whether the comparison holds for less, for equal and for greater.
COMPARISONS: dict[tuple[bool, ...], tuple[str, Any]] = {
    (True, False, False): ("<", operator.lt),
    (True, True, False): ("<=", operator.le),
    (False, True, False): ("=", operator.eq),
    (True, False, True): ("<>", operator.ne),
    (False, True, True): (">=", operator.ge),
    (False, False, True): (">", operator.gt),
}


def quoted(text: str, mark: str = "'") -> str:
    return mark + text.replace(mark, 2 * mark) + mark


def typed(literal: Any, column: Any) -> Any:
    """A literal as a value of the column's type where it is one, so that no engine has to cast the column."""
    if literal == "null":
        return None
    [(kind, value)] = literal.items()
    if kind in ("boolean", "bytes"):
        return bytes(value) if kind == "bytes" else value
    text = value if kind == "text" else value["text"]
    if pa.types.is_date(column) or pa.types.is_timestamp(column):
        moment = datetime.datetime.fromisoformat(text)
        if pa.types.is_date(column):
            return moment.date()
        moment = moment.astimezone(datetime.timezone.utc) if moment.tzinfo else moment
        return moment.replace(tzinfo=datetime.timezone.utc if column.tz else None)
    if pa.types.is_floating(column):
        return pa.scalar(float(text), column).as_py()
    if kind == "text" and not (pa.types.is_integer(column) or pa.types.is_decimal(column)):
        return text.encode() if pa.types.is_binary(column) else text
    number = decimal.Decimal(text)
    if pa.types.is_decimal(column) and round(number, column.scale) == number:
        return round(number, column.scale)
    return int(number) if number == int(number) else number


class Engine:
    """One query, which a subclass runs at one of its `settings`."""

    module: str
    settings: tuple[Any, ...]

    def __init__(self, query: Tree) -> None:
        self.paths: list[str] = [os.path.abspath(path) for path in query["paths"]]
        self.select: list[list[str]] = query["select"]
        self.condition: Tree | None = query["condition"]
        self.threads: int = query["threads"]
        self.schema = pyarrow.dataset.dataset(self.paths, partitioning="hive").schema
        self.setting: Any = None

    def resolve(self, path: list[str]) -> tuple[list[str], Any]:
        """A column's path as the file spells it, and its type."""
        fields = self.schema
        names: list[str] = []
        for part in path:
            field = min((field for field in fields if field.name.lower() == part.lower()), key=lambda f: f.name != part)
            fields, names = field.type, [*names, field.name]
        return names, fields.value_type if pa.types.is_dictionary(fields) else fields

    def operands(self, trees: list[Tree]) -> list[Any]:
        """Columns as lists of names, and literals as pairs of a value and the type that it is compared with."""
        column = next((self.resolve(tree["column"])[1] for tree in trees if "column" in tree), pa.null())
        return [
            self.resolve(tree["column"])[0] if "column" in tree else (typed(tree["literal"], column), column)
            for tree in trees
        ]

    def use(self, setting: Any) -> None:
        self.setting = setting

    def run(self) -> None:
        raise NotImplementedError

    def result(self) -> Any:
        raise NotImplementedError

    def choose(self) -> int:
        def seconds(setting: Any) -> float:
            self.use(setting)
            started = time.perf_counter()
            self.run()
            return time.perf_counter() - started

        rounds = [[seconds(setting) for setting in self.settings] for _ in range(3)]
        return min(range(len(self.settings)), key=lambda number: min(times[number] for times in rounds))

    def save(self, path: str) -> None:
        """In the file's own types."""
        pairs = zip(self.result().columns, self.select, strict=True)
        columns = [values.cast(self.resolve(path)[1]) for values, path in pairs]
        table = pa.table(columns, names=[str(number) for number in range(len(columns))])
        with pa.ipc.new_stream(path, table.schema) as stream:
            stream.write_table(table)


class Polars(Engine):
    module = "polars"
    settings = (
        ("streaming", "auto"),
        ("streaming", "prefiltered"),
        ("streaming", "none"),
        ("in-memory", "auto"),
        ("batches", "auto"),
    )

    def __init__(self, query: Tree) -> None:
        super().__init__(query)
        os.environ["POLARS_MAX_THREADS"] = str(self.threads)
        self.polars = importlib.import_module("polars")
        self.columns = [self.operand(path).alias(str(number)) for number, path in enumerate(self.select)]
        self.filters = [self.test(self.condition)] if self.condition else []

    def operand(self, operand: Any) -> Any:
        if isinstance(operand, tuple):
            return self.polars.lit(operand[0])
        return functools.reduce(lambda outer, name: outer.struct.field(name), operand[1:], self.polars.col(operand[0]))

    def like(self, column: Any, pattern: str, ignores_case: bool) -> Any:
        if not ignores_case and (plain := re.fullmatch(r"(%?)([^%_\\]+)(%?)", pattern)):
            before, text, after = plain.groups()
            if before and after:
                return column.str.contains(text, literal=True)
            if before or after:
                return column.str.ends_with(text) if before else column.str.starts_with(text)
        wildcards = {"%": ".*", "_": "."}
        parts = [wildcards.get(sign, f"\\x{{{ord(sign[-1]):x}}}") for sign in re.findall(r"(?s)\\.|.", pattern)]
        whole = f"^{''.join(parts)}$".removeprefix("^.*").removesuffix(".*$")
        return column.str.contains(("(?si)" if ignores_case else "(?s)") + whole)

    def test(self, tree: Tree) -> Any:
        match next(iter(tree.items())):
            case "all" | "any" as kind, parts:
                return functools.reduce(operator.and_ if kind == "all" else operator.or_, map(self.test, parts))
            case "not", inner:
                return ~self.test(inner)
            case "compare", [first, ways, second]:
                return COMPARISONS[tuple(ways)][1](*map(self.operand, self.operands([first, second])))
            case "in", [first, others]:
                subject, *items = self.operands([first, *others])
                return self.operand(subject).is_in([value for value, _ in items])
            case "isnull", subject:
                return self.operand(*self.operands([subject])).is_null()
            case _, like:
                return self.like(self.operand(self.resolve(like["column"])[0]), like["pattern"], like["ignores_case"])

    def frame(self) -> Any:
        is_partitioned = any("=" in path for path in self.paths)
        frame = self.polars.scan_parquet(self.paths, parallel=self.setting[1], hive_partitioning=is_partitioned, glob=False)
        return (frame.filter(self.filters) if self.filters else frame).select(self.columns)

    def run(self) -> None:
        if self.setting[0] == "batches":
            collections.deque(self.frame().collect_batches(), maxlen=0)
        else:
            self.frame().collect(engine=self.setting[0])

    def result(self) -> Any:
        return self.frame().collect(engine=self.setting[0].replace("batches", "streaming")).to_arrow()


class SqlEngine(Engine):
    def text(self, text: str) -> str:
        return quoted(text)

    def pattern(self, pattern: str) -> str:
        return self.text(pattern)

    def literal(self, value: Any, column: Any) -> str:
        match value:
            case None:
                return "NULL"
            case str():
                return self.text(value)
            case bytes():
                return f"X'{value.hex()}'"
            case datetime.datetime():
                return f"TIMESTAMP{'TZ' if value.tzinfo else ''} '{value}'"
            case datetime.date():
                return f"DATE '{value}'"
            case decimal.Decimal():
                scale = max(0, -int(value.as_tuple().exponent))
                digits = column.precision if pa.types.is_decimal(column) and column.scale == scale else 38
                return f"CAST('{value:f}' AS DECIMAL({digits}, {scale}))"
            case float():
                return f"CAST('{value}' AS {'DOUBLE' if column == pa.float64() else 'FLOAT'})"
        return str(value)

    def operand(self, operand: Any) -> str:
        return self.literal(*operand) if isinstance(operand, tuple) else ".".join(quoted(name, '"') for name in operand)

    def test(self, tree: Tree) -> str:
        match next(iter(tree.items())):
            case "all" | "any" as kind, parts:
                return "(" + (" AND " if kind == "all" else " OR ").join(map(self.test, parts)) + ")"
            case "not", inner:
                return f"NOT ({self.test(inner)})"
            case "compare", [first, ways, second]:
                return f" {COMPARISONS[tuple(ways)][0]} ".join(map(self.operand, self.operands([first, second])))
            case "in", [first, others]:
                subject, *items = map(self.operand, self.operands([first, *others]))
                return f"{subject} IN ({', '.join(items)})"
            case "isnull", subject:
                return f"{self.operand(*self.operands([subject]))} IS NULL"
            case _, like:
                word = "ILIKE" if like["ignores_case"] else "LIKE"
                return f"{self.operand(self.resolve(like['column'])[0])} {word} {self.pattern(like['pattern'])}"

    def statement(self, table: str) -> str:
        columns = ", ".join(f"{self.operand(path)} AS out_{number}" for number, path in enumerate(self.select))
        return f"SELECT {columns} FROM {table}" + (f" WHERE {self.test(self.condition)}" if self.condition else "")


class DuckDB(SqlEngine):
    module = "duckdb"
    # Whether strings become views, and the rows of a batch.
    settings = ((True, 16384), (False, 16384), (True, 122880))

    def __init__(self, query: Tree) -> None:
        super().__init__(query)
        options = {"threads": self.threads, "preserve_insertion_order": self.threads == 1}
        self.connection = importlib.import_module("duckdb").connect(config=options)
        self.connection.execute("SET arrow_output_version = '1.4'; SET enable_progress_bar = false")
        self.sql = self.statement(f"read_parquet([{', '.join(map(quoted, self.paths))}], union_by_name = {len(self.paths) > 1})")

    def pattern(self, pattern: str) -> str:
        # With an escape character it has no fast path.
        return self.text(pattern) + (" ESCAPE '\\'" if "\\" in pattern else "")

    def use(self, setting: Any) -> None:
        super().use(setting)
        self.connection.execute(f"SET produce_arrow_string_view = {setting[0]}")

    def run(self) -> None:
        collections.deque(self.connection.execute(self.sql).to_arrow_reader(self.setting[1]), maxlen=0)

    def result(self) -> Any:
        return self.connection.execute(self.sql).to_arrow_reader(self.setting[1]).read_all()


class DataFusion(SqlEngine):
    module = "datafusion"
    # Whether filters are pushed into the reader, and the rows of a batch.
    settings = (("false", 8192), ("true", 8192), ("false", 65536), ("true", 65536))

    def use(self, setting: Any) -> None:
        os.environ["TOKIO_WORKER_THREADS"] = str(self.threads)
        datafusion = importlib.import_module("datafusion")
        options = datafusion.SessionConfig().with_target_partitions(self.threads).with_batch_size(setting[1])
        for name in ["pushdown_filters", "reorder_filters"]:
            options = options.set(f"datafusion.execution.parquet.{name}", setting[0])
        self.session = datafusion.SessionContext(options)
        self.session.register_parquet("part0", self.paths[0], file_extension="")
        for number, path in enumerate(self.paths[1:], 1):
            self.session.register_parquet(f"part{number}", path, file_extension="")
        self.sql = " UNION ALL ".join(self.statement(f"part{number}") for number in range(len(self.paths)))

    def run(self) -> None:
        collections.deque(self.session.sql(self.sql).execute_stream(), maxlen=0)

    def result(self) -> Any:
        return self.session.sql(self.sql).to_arrow_table()


class ClickHouse(SqlEngine):
    module = "chdb"
    # Whether conditions are tested before other columns are read, and the rows of a block.
    settings = ((1, 65409), (0, 65409), (1, 16384))

    def __init__(self, query: Tree) -> None:
        super().__init__(query)
        self.connection = importlib.import_module("chdb").connect(":memory:")
        files = self.paths[0] if len(self.paths) == 1 else "{" + ",".join(self.paths) + "}"
        self.sql = self.statement(f"file({self.text(files)}, Parquet)")

    def text(self, text: str) -> str:
        return quoted(text.replace("\\", "\\\\"))

    def literal(self, value: Any, column: Any) -> str:
        if isinstance(value, datetime.datetime):
            return f"toDateTime64('{value.replace(tzinfo=None)}', 6, 'UTC')"
        return f"toDate32('{value}')" if isinstance(value, datetime.date) else super().literal(value, column)

    def use(self, setting: Any) -> None:
        options = {
            "max_threads": self.threads,
            "max_parsing_threads": self.threads,
            "use_query_condition_cache": 0,
            "input_format_parquet_preserve_order": int(self.threads == 1),
            "optimize_move_to_prewhere": setting[0],
            "input_format_parquet_max_block_size": setting[1],
        }
        self.connection.query("SET " + ", ".join(f"{name} = {value}" for name, value in options.items()))

    def run(self) -> None:
        # It drops its own columns, and is spared their conversion to Arrow's.
        self.connection.query(self.sql, "Null")

    def result(self) -> Any:
        return pa.ipc.open_stream(self.connection.query(self.sql, "ArrowStream").bytes()).read_all()


ENGINES: dict[str, type[Engine]] = {"polars": Polars, "duckdb": DuckDB, "datafusion": DataFusion, "clickhouse": ClickHouse}


def serve(name: str) -> None:
    # An engine may print.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    for line in sys.stdin:
        reply: Tree = {"done": 0}
        try:
            match next(iter(json.loads(line).items())):
                case "open", query:
                    engine = ENGINES[name](query)
                case "choose", _:
                    reply = {"done": engine.choose()}
                case "use", number:
                    engine.use(engine.settings[number])
                case "run", _:
                    engine.run()
                case "save", path:
                    engine.save(path)
        except Exception as error:  # noqa: BLE001 (each engine has errors of its own)
            reply = {"failed": (str(error).strip() or type(error).__name__).splitlines()[0][:200]}
        print(json.dumps(reply), file=replies, flush=True)


def write(writer: str, codec: str, source: str, target: str) -> None:
    if writer == "pyarrow":
        table = pyarrow.parquet.read_table(source)
        # A table that is made in pyarrow has no required column.
        optional = pa.schema(field.with_nullable(True) for field in table.schema)
        pyarrow.parquet.write_table(table.cast(optional), target, compression=codec)
        return
    module, codec = importlib.import_module(writer), codec.replace("none", "uncompressed")
    if writer == "polars":
        module.read_parquet(source).write_parquet(target, compression=codec)
    else:
        module.execute(f"COPY (FROM read_parquet({quoted(source)})) TO {quoted(target)} (FORMAT parquet, CODEC {codec})")


match sys.argv[1:]:
    case ["version", name]:
        print(importlib.import_module(ENGINES[name].module).__version__)
    case ["write", *arguments]:
        write(*arguments)
    case ["serve", name]:
        serve(name)
