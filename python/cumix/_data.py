"""The caller's data as named columns, each of which is converted only if the library asks for it."""

import os
from collections.abc import Callable, Iterator, Mapping
from ctypes import byref
from functools import partial
from typing import Any, TypeAlias

from ._arrays import is_foreign, library_of, view_of
from ._call import Call
from ._columns import Cells, cells_of
from ._errors import InputError
from ._library import Column, Handle, Supplier, check, encoded, lib, text_list

Data: TypeAlias = Any
"""A pandas or Polars frame, an Arrow table, a dict of arrays, a structured or 2-D array, or the path of a CSV file."""

Source: TypeAlias = tuple[str, Callable[[], Cells]]


def _matrix_column(name: str, matrix: Any, index: int, stream: int) -> Cells:
    if is_foreign(matrix):
        return Cells(view_of(f"array {name!r}", matrix, stream).column(index))
    return cells_of(f"{name}{index + 1}", matrix[:, index], stream)


def _array_sources(name: str, array: Any, stream: int) -> Iterator[Source]:
    """A matrix has the columns NAME1, NAME2 and so on, unless it has only one."""
    shape = tuple(getattr(array, "shape", ()))
    if len(shape) != 2:
        yield name, partial(cells_of, name, array, stream)
    elif library_of(array) in ("pandas", "polars", "pyarrow"):
        raise InputError(f"{name!r} is a table, but must be a column or an array")
    else:
        for index in range(shape[1]):
            numbered = name if shape[1] == 1 else f"{name}{index + 1}"
            yield numbered, partial(_matrix_column, name, array, index, stream)


def named_columns(data: Data) -> list[tuple[str, Any]]:
    library = library_of(data)
    if isinstance(data, Mapping) or (library == "pandas" and hasattr(data, "columns")):
        return [(str(name), column) for name, column in data.items()]
    if library == "polars" and hasattr(data, "lazy"):
        return [(column.name, column) for column in data.lazy().collect().get_columns()]
    if library == "pyarrow" and hasattr(data, "column_names"):
        return list(zip(data.column_names, data.columns, strict=True))
    if library == "numpy" and data.dtype.names:
        return [(name, data[name]) for name in data.dtype.names]
    if (library == "numpy" or is_foreign(data)) and len(data.shape) == 2:
        return [("x" if data.shape[1] > 1 else "x1", data)]
    if hasattr(data, "__arrow_c_stream__") and library not in ("pandas", "polars"):
        import pyarrow as pa

        return named_columns(pa.table(data))
    raise InputError(
        f"the data is of type {type(data).__name__}, but must be a data frame, a dict of arrays, a 2-D array or a path"
    )


def _require_one_index(columns: list[tuple[str, Any]]) -> None:
    """Rows are paired by position, which a user of pandas would not expect of series with different indices."""
    series = [(name, column) for name, column in columns if library_of(column) == "pandas" and hasattr(column, "loc")]
    for name, column in series[1:]:
        if not column.index.equals(series[0][1].index):
            raise InputError(
                f"{name!r} and {series[0][0]!r} have different indices; use a data frame to pair rows by index, "
                "or to_numpy() to pair them by position"
            )


def data_handle(data: Data, call: Call, stream: int = 0) -> Handle:
    """It is valid for as long as the call lives."""
    handle = Handle(lib.cumix_data_free)
    paths = data if isinstance(data, list | tuple) and data else [data]
    if all(isinstance(path, str | os.PathLike) for path in paths):
        check(lib.cumix_data_from_files(text_list([os.fspath(path) for path in paths]), len(paths), byref(handle)))
        return handle
    columns = named_columns(data)
    if isinstance(data, Mapping):
        _require_one_index(columns)
    sources = [(*source, column) for name, column in columns for source in _array_sources(name, column, stream)]
    by_name = {encoded(name): (read, column) for name, read, column in sources}

    def supply(pointer: Any) -> int:
        request = pointer[0]
        read, column = by_name[request.name]
        try:
            cells = read()
            levels = None if cells.levels is None else text_list(cells.levels)
        except InputError as error:
            request.refusal = refusal = encoded(str(error))
            request.column.array.rows = len(column) if hasattr(column, "__len__") else 0
            call.keep(refusal)
            return 0
        call.keep(cells, levels)
        request.column = Column(cells.view.array, levels, len(cells.levels or ()), cells.categorical)
        return 0

    supplier = Supplier(call.guarded(supply))
    call.keep(supplier)
    check(lib.cumix_data_new(byref(handle)))
    for name, _, _ in sources:
        check(lib.cumix_data_add_on_demand(handle, encoded(name), supplier, None))
    return handle
