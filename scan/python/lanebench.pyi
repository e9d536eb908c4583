from collections.abc import Sequence
from os import PathLike

class Scan:
    """Rows that any consumer of Arrow streams can read, as often as it likes."""

    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object: ...
    def __arrow_c_schema__(self) -> object: ...

def scan(
    paths: str | PathLike[str] | Sequence[str | PathLike[str]],
    *,
    select: str | Sequence[str] | None = None,
    where: str | None = None,
    threads: int | None = None,
    statistics: bool = True,
) -> Scan:
    """Reads the footers of a table's files, and checks the selection and the WHERE clause against them."""
