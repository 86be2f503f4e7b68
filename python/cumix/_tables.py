"""The library's tables as data frames."""

import ctypes
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._arrays import library_of
from ._errors import warn
from ._library import Handle, lib, texts_from

Frame: TypeAlias = Any
"""A Polars frame or an Arrow table if the data was one, and else a pandas frame."""


def frame_library(data: object) -> str:
    return library_of(data) if library_of(data) in ("polars", "pyarrow") else "pandas"


def _values(table: Handle, column: int) -> NDArray[np.float64]:
    """Without a copy. The array keeps the table alive."""
    rows = lib.cumix_table_rows(table)
    if rows == 0:
        return np.empty(0)
    cells: Any = (ctypes.c_double * rows).from_address(lib.cumix_table_values(table, column))
    cells.table = table
    return np.frombuffer(cells)


def _column(library: str, values: NDArray[np.float64], levels: list[str]) -> Any:
    """Missing values become NaN in pandas, and null elsewhere."""
    codes = np.nan_to_num(values, nan=-1).astype(np.int32) if levels else values
    if library == "polars":
        import polars as pl

        if levels:
            return pl.Series(levels, dtype=pl.Enum(levels)).gather(pl.Series(codes).replace(-1, None))
        return pl.Series(values, nan_to_null=True)
    if library == "pyarrow":
        import pyarrow as pa

        if levels:
            return pa.DictionaryArray.from_arrays(codes, levels, mask=codes < 0)
        return pa.array(values, from_pandas=True)
    import pandas as pd

    return pd.Categorical.from_codes(codes, levels) if levels else values


def frame_from_columns(library: str, columns: dict[str, Any], index: object = None) -> Frame:
    """Only pandas has an index."""
    if library == "polars":
        import polars as pl

        return pl.DataFrame(columns, strict=False)
    if library == "pyarrow":
        import pyarrow as pa

        return pa.table(columns)
    import pandas as pd

    return pd.DataFrame(columns, index=index, copy=False)


def frame_from_table(library: str, table: Handle, index: object = None) -> Frame:
    warn(texts_from(lib.cumix_table_warning, table))
    columns = {
        name: _column(library, _values(table, j), texts_from(lib.cumix_table_level, table, j))
        for j, name in enumerate(texts_from(lib.cumix_table_name, table))
    }
    return frame_from_columns(library, columns, index)


def frame_from_records(library: str, records: list[dict[str, Any]]) -> Frame:
    """A field that is a number in some records and text in others, as the component is, becomes text outside pandas."""
    columns: dict[str, Any] = {name: [record[name] for record in records] for name in (records[0] if records else ())}
    for name, values in columns.items():
        kinds = set(map(type, values))
        if str in kinds:
            columns[name] = values if library == "pandas" or len(kinds) == 1 else [str(value) for value in values]
        elif kinds <= {int, float, type(None)} and (kinds != {int} or name not in _COUNTS):
            columns[name] = _column(library, np.array(values, float), [])
    return frame_from_columns(library, columns)


# JSON does not tell a count from a measurement that happens to be whole.
_COUNTS = ("component", "coefficients", "iterations", "k", "rows")
