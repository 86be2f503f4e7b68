import gzip
import shutil
import subprocess

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import feather, parquet

LINES = ("--formula", "y ~ x + w", "--starts", "3")


@pytest.fixture
def arrow(cumix):
    if not (cumix.build / "libcumix_arrow.so").exists():
        pytest.skip("this build has no Arrow")


def test_many_files_of_any_form_are_one_table(cumix, tmp_path):
    frame = cumix.frame(900)
    frame.loc[:299, "site"] = ["01", "1"] * 150
    frame.to_csv(tmp_path / "all.csv", index=False)
    frame[:300].to_csv(tmp_path / "a.csv", index=False)
    frame[:0].to_csv(tmp_path / "b.csv", index=False)
    frame[300:].iloc[:, ::-1].assign(extra=1).to_csv(tmp_path / "c.csv.gz", sep=";", index=False)
    parts = [tmp_path / name for name in ("a.csv", "b.csv", "c.csv.gz")]
    expected = cumix.fit(tmp_path / "all.csv", *cumix.model)
    assert cumix.fit(*parts, *cumix.model) == expected
    assert cumix.fit(*parts, *cumix.model, ranks=2)["loglik"] == pytest.approx(expected["loglik"], rel=1e-9)

    (tmp_path / "d.csv").write_text("y,x,w\n1,2,3\n\n1,inf,3\n")
    assert "d.csv line 4" in cumix.refusal("fit", *parts, tmp_path / "d.csv", *LINES)
    assert "d.csv has no column 'kind'" in cumix.refusal("fit", *parts, tmp_path / "d.csv", *cumix.model)


def test_levels_that_differ_only_in_case_or_spacing_are_pointed_out(cumix, tmp_path):
    frame = cumix.frame(90)
    frame.loc[:3, "kind"] = ["Île de Ré", "île de  ré"] * 2
    frame.to_csv(tmp_path / "all.csv", index=False, sep=";", decimal=",", encoding="cp1252")
    warnings = cumix.fit(tmp_path / "all.csv", "--formula", "y ~ kind", "-k", "1", "--encoding", "cp1252")["warnings"]
    assert "'Île de Ré' and 'île de  ré'" in warnings[0]


def test_gzip_through_a_pipe_and_cut_short(cumix, table, tmp_path):
    packed = gzip.compress(table.read_bytes())
    done = subprocess.run(cumix.words("fit", "-", *cumix.model), input=packed, capture_output=True, check=True)
    assert done.stdout.decode() == cumix.output("fit", table, *cumix.model)
    more = gzip.compress(b"1,1,1,fig,1,1\n")
    (tmp_path / "two.gz").write_bytes(packed + more)
    assert cumix.fit(tmp_path / "two.gz", *LINES)["n"] == cumix.fit(table, *LINES)["n"] + 1
    for damaged in (packed[:-100], packed + more[1:]):
        (tmp_path / "bad.gz").write_bytes(damaged)
        assert "cut short or damaged" in cumix.refusal("fit", tmp_path / "bad.gz", *LINES)


def test_numpy_arrays_of_each_layout(cumix, tmp_path):
    frame = cumix.frame(500)[["y", "x", "w", "id"]]
    frame.to_csv(tmp_path / "all.csv", index=False)
    expected = cumix.fit(tmp_path / "all.csv", *LINES, "--group", "id")["loglik"]
    for array in (np.ascontiguousarray(frame), np.asfortranarray(frame), frame.to_numpy().astype(">f8")):
        np.save(tmp_path / "plain.npy", array)
        found = cumix.fit(tmp_path / "plain.npy", "--formula", "x1 ~ x2 + x3", "--starts", "3", "--group", "x4")
        assert found["loglik"] == expected
    frame["id"] += 2**60
    np.save(tmp_path / "records.npy", frame.assign(day=np.datetime64("2020-01-01")).to_records(index=False))
    assert cumix.fit(tmp_path / "records.npy", *LINES, "--group", "id")["loglik"] == expected
    assert cumix.fit(tmp_path / "records.npy", *LINES, "--group", "id", ranks=2)["loglik"] == pytest.approx(expected)
    assert "does not read" in cumix.refusal("fit", tmp_path / "records.npy", "--formula", "y ~ day")


@pytest.mark.parametrize(("array", "cause"), [(np.zeros((2, 2, 2)), "dimensions"), (np.array([{}]), "objects")])
def test_other_numpy_arrays_are_refused(cumix, tmp_path, array, cause):
    np.save(tmp_path / "odd.npy", array)
    assert cause in cumix.refusal("fit", tmp_path / "odd.npy", "--formula", "x1 ~ 1")


@pytest.mark.usefixtures("arrow")
def test_parquet_and_arrow_give_the_fit_of_csv(cumix, tmp_path):
    frame = cumix.frame(900)
    frame.to_csv(tmp_path / "all.csv", index=False)
    expected = cumix.fit(tmp_path / "all.csv", *cumix.model)
    frame.insert(0, "nested", [{"a": 1, "b": 2}] * 900)
    frame["kind"] = frame["kind"].astype("category")
    parquet.write_table(pa.table(frame), tmp_path / "all.parquet", row_group_size=200)
    feather.write_feather(frame, tmp_path / "all.arrow", chunksize=200)
    for path in (tmp_path / "all.parquet", tmp_path / "all.arrow"):
        assert cumix.fit(path, *cumix.model) == expected
        assert cumix.fit(path, *cumix.model, ranks=2)["loglik"] == pytest.approx(expected["loglik"], rel=1e-9)
        assert "'nested'" in cumix.refusal("fit", path, "--formula", "y ~ .")
        assert f"{path} row 1:" in cumix.refusal("fit", path, "--formula", "y ~ log(w - w)")
        path.write_bytes(path.read_bytes()[:-50])
        assert f"cannot read {path}" in cumix.refusal("fit", path, *LINES)


@pytest.mark.usefixtures("arrow")
def test_times_in_parquet_are_days(cumix, tmp_path):
    days = np.arange(40)
    pd.DataFrame({"y": 2 * days + days % 2, "at": pd.to_datetime(days, unit="D")}).to_parquet(tmp_path / "t.parquet")
    slope = cumix.fit(tmp_path / "t.parquet", "--formula", "y ~ at", "-k", "1")["coefficients"][1]["estimate"]
    assert slope == pytest.approx(2, abs=0.01)


def test_a_build_without_a_module_says_what_is_missing(cumix, tmp_path):
    lone = shutil.copy(cumix.build / "cumix", tmp_path)
    (tmp_path / "all.parquet").write_text("PAR1")
    command = [lone, "fit", tmp_path / "all.parquet", *LINES]
    assert "needs the Arrow C++ library" in subprocess.run(command, capture_output=True, text=True, check=False).stderr
