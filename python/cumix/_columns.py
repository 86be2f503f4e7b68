"""One column of pandas, Polars, Arrow or NumPy as numbers, or as codes with levels."""

import numbers
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._arrays import View, is_foreign, library_of, view_of
from ._errors import InputError


class Cells(NamedTuple):
    view: View
    levels: Sequence[str] | None = None
    categorical: bool = False


def cells_of(name: str, source: Any, stream: int) -> Cells:
    what = f"column {name!r}"
    if is_foreign(source):
        return Cells(view_of(what, source, stream))
    read = {"pandas": _from_pandas, "polars": _from_polars, "pyarrow": _from_arrow}.get(library_of(source), _from_numpy)
    return read(what, source)


def _unreadable(what: str, kind: object) -> InputError:
    return InputError(
        f"{what} holds {kind}, which is neither numbers nor text; convert dates and times to days or seconds"
    )


def _word(level: object) -> str:
    """A null makes pandas turn whole numbers into floats, which must remain the same categories."""
    if isinstance(level, float):
        return "" if level != level else str(int(level)) if level.is_integer() else str(level)
    return "" if level is None else level.decode(errors="surrogateescape") if isinstance(level, bytes) else str(level)


def _coded(what: str, codes: NDArray[Any], levels: Sequence[object], categorical: bool) -> Cells:
    return Cells(view_of(what, codes), [_word(level) for level in levels], categorical)


def _numbers(what: str, values: NDArray[Any], missing: NDArray[np.bool_]) -> Cells:
    if not missing.any():
        return Cells(view_of(what, values))
    floats = np.where(missing, np.nan, values)
    if values.dtype.kind in "iu" and (np.abs(floats) >= 2.0**53).any():
        # As floats these identifiers would merge.
        levels, codes = np.unique(values, return_inverse=True)
        return _coded(what, np.where(missing, -1, codes), levels.tolist(), False)
    return Cells(view_of(what, floats))


def _from_objects(what: str, values: Any) -> Cells:
    import pandas as pd

    try:
        codes, uniques = pd.factorize(values)
    except TypeError as error:
        raise _unreadable(what, "lists or other containers") from error
    levels = uniques.tolist()
    is_number = [isinstance(level, numbers.Number | np.bool_) and not isinstance(level, complex) for level in levels]
    if all(is_number):
        table = np.array([*levels, 0])
        return _numbers(what, (table.astype(float) if table.dtype == object else table)[codes], codes < 0)
    for level, number in zip(levels, is_number, strict=True):
        if not number and not isinstance(level, str | bytes):
            raise _unreadable(what, type(level).__name__)
    return _coded(what, codes, levels, False)


def _from_numpy(what: str, source: Any) -> Cells:
    try:
        values = np.asarray(source)
    except ValueError as error:
        raise _unreadable(what, "lists or other containers") from error
    if values.ndim != 1:
        raise InputError(f"{what} has {values.ndim} dimensions, but must be a vector")
    missing = np.ma.getmaskarray(source) if hasattr(source, "mask") else np.zeros(1, bool)
    if values.dtype.kind in "biuf":
        return _numbers(what, values, missing)
    if values.dtype.kind not in "OUST":
        raise _unreadable(what, values.dtype)
    return _from_objects(what, np.where(missing, np.array(None), np.asarray(source, dtype=object)))


def _from_pandas(what: str, series: Any) -> Cells:
    import pandas as pd

    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return _from_numpy(what, series.to_numpy())
    values = getattr(series, "array", series)
    if isinstance(dtype, pd.CategoricalDtype):
        return _coded(what, values.codes, dtype.categories.tolist(), True)
    if isinstance(dtype, pd.ArrowDtype):
        return _from_arrow(what, values.__arrow_array__())
    if hasattr(dtype, "numpy_dtype") and dtype.kind in "biuf":
        return _numbers(what, values.to_numpy(dtype.numpy_dtype, na_value=0), np.asarray(values.isna()))
    return _from_objects(what, values)


def _from_polars(what: str, series: Any) -> Cells:
    import polars as pl

    dtype = series.dtype
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        words = series.cast(pl.String)
        levels = words.drop_nulls().unique(maintain_order=True)
        codes = words.cast(pl.Enum(levels)).to_physical().cast(pl.Int32).fill_null(-1)
        return _coded(what, codes.to_numpy(), levels.to_list(), dtype != pl.String)
    if dtype in (pl.Decimal, pl.Null):
        series = series.cast(pl.Float64)
    elif dtype.is_integer() and "128" in str(dtype):
        raise InputError(f"{what} holds {dtype}; cast it to Int64, Float64 or String")
    elif not (dtype.is_numeric() or dtype == pl.Boolean):
        raise _unreadable(what, dtype)
    if not series.has_nulls():
        return Cells(view_of(what, series.to_numpy()))
    return _numbers(what, series.fill_null(strategy="zero").to_numpy(), series.is_null().to_numpy())


def _from_arrow(what: str, values: Any) -> Cells:
    import pyarrow as pa

    if isinstance(values, pa.ChunkedArray):
        values = values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()
    kind, types = values.type, pa.types
    if types.is_dictionary(kind) or types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind):
        coded = values if types.is_dictionary(kind) else values.cast(pa.large_string()).dictionary_encode()
        levels = coded.dictionary.to_pylist()
        return _coded(what, coded.indices.cast(pa.int32()).fill_null(-1).to_numpy(), levels, types.is_dictionary(kind))
    if types.is_decimal(kind) or types.is_null(kind) or types.is_float16(kind):
        values = values.cast(pa.float64())
    elif types.is_boolean(kind):
        values = values.cast(pa.uint8())
    elif not (types.is_integer(kind) or types.is_floating(kind)):
        raise _unreadable(what, kind)
    if values.null_count == 0:
        return Cells(view_of(what, values.to_numpy()))
    return _numbers(what, values.fill_null(0).to_numpy(), values.is_null().to_numpy(zero_copy_only=False))
