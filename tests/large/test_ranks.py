import subprocess

import numpy as np
import pytest

LINES = ("--formula", "y ~ x", "--starts", "3")


@pytest.fixture(scope="module")
def long_table(cumix, tmp_path_factory):
    """Nine tenths of it are still too many rows to copy to every rank."""
    path = tmp_path_factory.mktemp("data") / "long.csv"
    cumix.frame(60_000).assign(weight=np.arange(60_000) % 3 + 1).to_csv(path, index=False)
    return path


def assert_alike(found, expected):
    assert found["loglik"] == pytest.approx(expected["loglik"], rel=1e-9)
    assert (found["n"], found["warnings"]) == (expected["n"], expected["warnings"])
    for ours, theirs in zip(found["coefficients"], expected["coefficients"], strict=True):
        for key in ("estimate", "std_error"):
            assert (ours[key] or 0) == pytest.approx(theirs[key] or 0, rel=1e-4, abs=1e-5)


def test_ranks_and_scratch_files_give_the_same_fit(cumix, table):
    alone = cumix.fit(table, *cumix.model)
    for ranks in (2, 3):
        assert_alike(cumix.fit(table, *cumix.model, ranks=ranks), alone)
    assert cumix.fit(table, *cumix.model, "--memory-limit", "32M") == alone


@pytest.mark.parametrize(
    "options",
    [
        (*LINES, "--solver", "lbfgs", "--weights", "weight", "--errors", "sandwich"),
        (*LINES, "--bootstrap", "3", "--criterion", "cv", "--folds", "2", "--group", "id"),
        ("--formula", "y ~ kernel(x)", "--covariate-density", "x + kind", "--starts", "2"),
        ("--formula", "y ~ x + ri(id) + poly(w, 2)", "-k", "1"),
    ],
)
def test_other_features_agree_with_one_process(cumix, long_table, options):
    assert_alike(cumix.fit(long_table, *options, ranks=2), cumix.fit(long_table, *options))


@pytest.mark.parametrize("options", [(), ("--group", "id")])
def test_mini_batches_are_those_of_one_process(cumix, long_table, options):
    words = (long_table, *LINES, *options, "--solver", "adam", "--epochs", "2", "--validation-split", "0.1")
    assert cumix.fit(*words, ranks=2)["loglik"] == pytest.approx(cumix.fit(*words)["loglik"], rel=1e-9)


def test_a_model_of_one_process_can_be_frozen_on_ranks(cumix, table, tmp_path):
    cumix.output("fit", table, *cumix.model, "-o", tmp_path / "model.json")
    words = (table, *cumix.model, "--start-model", tmp_path / "model.json", "--freeze", "1")
    assert_alike(cumix.fit(*words, ranks=3), cumix.fit(*words))


def test_a_rank_may_have_no_rows(cumix, tmp_path):
    cumix.frame(300).to_csv(tmp_path / "whole.csv.gz", index=False)
    words = (tmp_path / "whole.csv.gz", *cumix.model)
    assert_alike(cumix.fit(*words, ranks=3), cumix.fit(*words))


def test_a_line_break_in_quotes_may_lie_between_two_ranks(cumix, tmp_path):
    cumix.frame(200).assign(note="a\n" * 30 + "b").to_csv(tmp_path / "notes.csv", index=False)
    assert_alike(cumix.fit(tmp_path / "notes.csv", *LINES, ranks=3), cumix.fit(tmp_path / "notes.csv", *LINES))


@pytest.mark.parametrize("line", ["1,2", "oops,0.5,0,fig,1,1", "1,inf,0,fig,1,1", "1,0.5,77,fig,1,1"])
def test_a_bad_row_in_one_share_ends_all_with_its_line(cumix, table, tmp_path, line):
    lines = table.read_text().splitlines()
    lines[11_000] = line
    (tmp_path / "bad.csv").write_text("\n".join(lines))
    words = ("fit", tmp_path / "bad.csv", *cumix.model)
    message = cumix.refusal(*words)
    assert "line 11001" in message
    assert message in cumix.refusal(*words, ranks=3)


def test_only_the_first_rank_writes_and_its_errors_end_all(cumix, table, tmp_path):
    assert "cannot" in cumix.refusal("fit", table, *LINES, "-o", tmp_path / "none/model.json", ranks=2)
    assert "pipe" in cumix.refusal("fit", "-", *LINES, ranks=2, input="y,x\n1,2\n")
    text = cumix.output("fit", table, *LINES, "-o", tmp_path / "model.json", ranks=2)
    assert text == cumix.output("summary", tmp_path / "model.json")


def test_ranks_with_different_models_are_refused(cumix, table):
    first = cumix.words("fit", table, *LINES, ranks=2)
    first[first.index("-n") + 1] = "1"
    command = [*first, ":", "-n", "1", *cumix.words("fit", table, *LINES, "-k", "3")]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    assert done.returncode == 2
    assert "not doing the same fit" in done.stderr


def test_a_c_program_brings_its_communicator_and_rows(cumix, tmp_path):
    launcher = cumix.launcher(3)
    libraries = [f"-L{cumix.build}", f"-Wl,-rpath,{cumix.build}", "-lcumix", "-lm"]
    source = cumix.root / "examples/ranks.c"
    subprocess.run(["mpicc", source, f"-I{cumix.root}/include", *libraries, "-o", tmp_path / "ranks"], check=True)
    alone = subprocess.check_output([*launcher[:-1], "1", tmp_path / "ranks"], text=True, timeout=60)
    spread = subprocess.check_output([*launcher, tmp_path / "ranks"], text=True, timeout=60)
    assert spread == alone
    assert alone.startswith("rows 30000, loglik -")
