"""Every kind of data must give the fit of the same rows in a file."""

import datetime
import decimal
import gc
import weakref

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from conftest import Foreign, two_lines

import cumix

FORMULA = "y ~ x + count + g"
ROWS = 120


def columns():
    drawn = two_lines(ROWS)
    return {
        "y": drawn["y"].tolist(),
        "x": [None if i == 5 else value for i, value in enumerate(drawn["x"].tolist())],
        "count": [None if i == 7 else i % 5 for i in range(ROWS)],
        "g": [None if i == 9 else ["pear", "Äpfel", "fig"][i % 3] for i in range(ROWS)],
        "day": [datetime.date(2020, 1, 1)] * ROWS,
    }


def masked(values):
    return np.ma.array([value or 0 for value in values], mask=[value is None for value in values])


def chunked(table):
    return pa.concat_tables([table.slice(0, 50), table.slice(50)])


class ArrowStream:
    def __init__(self, table):
        self.__arrow_c_stream__ = table.__arrow_c_stream__


KINDS = {
    "lists": lambda c: c,
    "objects": lambda c: {name: np.array(values, object) for name, values in c.items()},
    "masked": lambda c: (
        c | {"x": masked(c["x"]), "count": masked(c["count"]), "g": np.array([g or "" for g in c["g"]])}
    ),
    "records": lambda c: pd.DataFrame(c).to_records(index=False),
    "pandas": pd.DataFrame,
    "pandas objects": lambda c: pd.DataFrame(c, dtype=object),
    "pandas nullable": lambda c: pd.DataFrame(c).convert_dtypes(),
    "pandas arrow": lambda c: pd.DataFrame(c).convert_dtypes(dtype_backend="pyarrow"),
    "pandas categories": lambda c: pd.DataFrame(c | {"g": pd.Categorical(c["g"], ["no", "pear", "fig", "Äpfel"])}),
    "pandas reversed": lambda c: pd.DataFrame({name: values[::-1] for name, values in c.items()}).iloc[::-1],
    "polars": pl.DataFrame,
    "polars lazy": lambda c: pl.DataFrame(c).lazy(),
    "polars categories": lambda c: pl.DataFrame(c).cast({"g": pl.Categorical, "count": pl.UInt8}),
    "polars enum": lambda c: pl.DataFrame(c).cast(
        {"g": pl.Enum(["no", "pear", "fig", "Äpfel"]), "count": pl.Decimal(9, 2)}
    ),
    "polars to arrow": lambda c: pl.DataFrame(c).cast({"g": pl.Categorical}).to_arrow(),
    "arrow": pa.table,
    "arrow batch": pa.record_batch,
    "arrow chunks": lambda c: chunked(pa.table(c | {"g": pa.array(c["g"]).dictionary_encode()})),
    "arrow stream": lambda c: ArrowStream(pa.table(c)),
    "mixed": lambda c: c | {"y": Foreign(np.array(c["y"])), "x": pl.Series(c["x"]), "g": pa.array(c["g"])},
    "decimals": lambda c: c | {"count": [None if n is None else decimal.Decimal(n) for n in c["count"]]},
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_gives_the_fit_of_a_file(kind, tmp_path):
    pd.DataFrame(columns()).to_csv(tmp_path / "data.csv", index=False)
    expected = cumix.fit(tmp_path / "data.csv", FORMULA)
    data = KINDS[kind](columns())
    fit = cumix.fit(data, FORMULA)
    assert fit.to_dict() == expected.to_dict()
    assert fit.dropped_rows == 3
    with pytest.warns(cumix.CumixWarning, match="3 of 120 rows"):
        predicted = [np.asarray(fit.predict(rows)["mean"]) for rows in (data, tmp_path / "data.csv")]
    np.testing.assert_array_equal(*predicted)
    with pytest.raises(ValueError, match=r"'day' holds .* convert dates"):
        cumix.fit(data, "y ~ day")
    with pytest.raises(ValueError, match=r"'day' holds"):
        cumix.fit(data, "y ~ .")
    assert cumix.fit(data, "y ~ . - day").loglik == expected.loglik


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", ">f8", "i8", "i1", "u2", "?"])
@pytest.mark.parametrize("order", "CF")
def test_matrices_of_any_type_and_order(dtype, order):
    random = np.random.default_rng(1)
    matrix = np.asarray(random.integers(0, 2 if dtype == "?" else 50, (80, 3)), dtype, order=order)
    expected = cumix.fit({f"x{j + 1}": matrix[:, j].astype(float) for j in range(3)}, "x1 ~ .", k=1).to_dict()
    kinds = [matrix, {"x": matrix}] + ([] if dtype in ("f2", ">f8") else [Foreign(matrix)])
    assert [cumix.fit(data, "x1 ~ .", k=1).to_dict() for data in kinds] == [expected] * len(kinds)


@pytest.mark.filterwarnings("ignore:the best k")
@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_tables_come_back_in_the_kind_of_the_data(make):
    data = make({name: values[10:] for name, values in columns().items()})
    fit = cumix.fit(data, "y ~ shared(x) + ri(g)", k=(1, 2))
    tables = [fit.coefficients, fit.selection, fit.penalties, fit.predict(data), fit.effects(), fit.covariance()]
    simulated = fit.simulate(data)
    assert {type(table) for table in [*tables, simulated]} == {type(data)}
    assert [str(word) for word in simulated["g"]] == columns()["g"][10:]


def test_predictions_keep_the_index_and_own_their_memory(lines):
    new = lines.set_axis([f"r{i}" for i in range(len(lines))])
    predicted = cumix.fit(lines, "y ~ x").predict(new, ["mean", "posterior"])
    assert predicted.index.equals(new.index)
    column = predicted["posterior[1]"] + 0, predicted["posterior[1]"]
    del predicted
    gc.collect()
    assert column[0].equals(column[1])


@pytest.mark.parametrize("missing", [[], [None]])
def test_long_identifiers_stay_apart(missing):
    ids = pd.array(missing + [2**60 + i // 4 for i in range(len(missing), 40)], "Int64")
    assert cumix.fit(pd.DataFrame(two_lines(40) | {"id": ids}), "y ~ x", k=1, group="id").groups == 10


def test_numbers_stand_for_the_categories_that_spell_them(lines):
    data = lines.assign(g=[1, 2, 10] * 100, flag=[True, False] * 150)
    fit = cumix.fit(data.astype({"g": "category", "flag": str}), "y ~ g + flag", k=1)
    assert list(fit.coefficients["term"][1:4]) == ["g10", "g2", "flagTRUE"]
    expected = fit.predict(data.astype(str))
    assert fit.predict(data).equals(expected)
    assert fit.predict(data.astype({"g": float}).astype({"g": "category"})).equals(expected)
    with pytest.raises(ValueError, match="row 1: g is 3, a level that"):
        fit.predict(data.assign(g=3))
    coded = pa.array([1, 2, np.nan] * 100).dictionary_encode()
    assert cumix.fit({"y": data["y"], "g": coded}, "y ~ g", k=1).dropped_rows == 100


def test_a_fit_does_not_hold_the_data():
    data = two_lines(50)
    alive = weakref.ref(data["y"])
    gc.disable()
    try:
        fit = cumix.fit(data, "y ~ x", k=1)
        del data
        assert (alive(), fit.n) == (None, 50)
    finally:
        gc.enable()


@pytest.mark.parametrize(
    ("x", "message"),
    [
        ([1.0, 2.0], "has 2 rows, but the others have 4"),
        (3.0, "must be a vector"),
        (np.ones((4, 2, 2)), "3 dimensions"),
        ([[1], [2, 3], [], [4]], "column 'x'"),
        (np.ones(4, complex), "complex128"),
        ([1, 2, "n/a", 4], "row 3: x is 'n/a'"),
        (["a", "b\0c", "a", "b"], "NUL"),
        ([b"\xff", b"a", b"a", b"b"], "not UTF-8"),
        ([1, 2, np.inf, 4], "row 3: x is Inf"),
        (Foreign(np.ones(4, "f2")), "convert it to float32"),
        (Foreign(np.ones(4), (10, 0)), "neither the host nor an NVIDIA GPU"),
        (Foreign(np.ones(4), (2, 77)), "the data is on cuda:77"),
    ],
)
def test_bad_columns_are_named(x, message):
    with pytest.raises(cumix.InputError, match=message):
        cumix.fit({"y": [1, 3, 2, 5], "x": x}, "y ~ x", k=1)


def test_bad_tables_are_refused(lines):
    for data, message in [(None, "NoneType"), (lines["y"], "Series"), ({}, "no column"), (lines[:0], "no rows")]:
        with pytest.raises(ValueError, match=message):
            cumix.fit(data, "y ~ x")
    with pytest.raises(ValueError, match="different indices"):
        cumix.fit({"x": lines["x"], "y": lines["y"].sort_values()}, "y ~ x")
    with pytest.raises(ValueError, match="two columns named 'x'"):
        cumix.fit(lines.set_axis(["y", "x", "x"], axis=1), "y ~ x")


def test_every_spelling_of_true_and_false_is_the_same_level(lines, tmp_path):
    flag = lines["w"] > 0
    mixed = [(["TRUE", "true", "True"] if own else ["FALSE", "false", "False"])[i % 3] for i, own in enumerate(flag)]
    tables = [
        lines.assign(f=words) for words in (np.where(flag, "TRUE", "FALSE"), np.where(flag, "true", "false"), mixed)
    ]
    for number, table in enumerate(tables):
        table.to_csv(tmp_path / f"{number}.csv", index=False)
    sources = [lines.assign(f=flag), *sorted(tmp_path.iterdir())]
    fits = [cumix.fit(source, "y ~ x + f", k=1) for source in sources]
    assert [fit.coefficients["term"][2] for fit in fits] == ["f", "fTRUE", "fTRUE", "fTRUE"]
    lines.assign(f=flag.astype(int)).to_csv(tmp_path / "digits.csv", index=False)
    sources.append(tmp_path / "digits.csv")
    fits.append(cumix.fit(sources[2], 'y ~ x + I(f == "true")', k=1))
    expected = fits[0].predict(sources[0])["mean"].to_numpy()
    for fit in fits:
        for source in sources:
            assert fit.predict(source)["mean"].to_numpy() == pytest.approx(expected)
