"""Fits, and all that the command can do with them."""

import copy
import io
import json
import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import EXPERTS, PATENT, ROOT

import cumix


def command(*words):
    program = Path(sys.executable).with_name("cumix")
    return subprocess.run([program, *map(str, words)], capture_output=True, text=True, check=True).stdout


def table(*words):
    """Some versions of pandas read numbers inexactly."""
    text = pd.read_csv(io.StringIO(command(*words)), dtype=str)
    return text.apply(lambda column: column if column.name == "coefficient" else column.map(float))


def test_the_command_gives_the_same_numbers(patent, tmp_path):
    model = tmp_path / "model.json"
    printed = command("fit", PATENT, "--formula=Patents ~ lgRD", "--family=poisson", "--gate=~ RDS", "-k3", "-o", model)
    fit = cumix.fit(patent, **EXPERTS)
    assert fit.loglik == pytest.approx(-197.675, abs=1e-3)
    assert fit.summary() == str(fit) == printed
    assert fit.to_dict() == cumix.load(model).to_dict() == json.loads(command("summary", model, "--json"))
    fit.save(tmp_path / "saved.json")
    assert (tmp_path / "saved.json").read_bytes() == model.read_bytes()

    what = ["mean", "quantile:0.9", "residual", "posterior", "cluster"]
    for found, words in [
        (fit.predict(patent, what, seed=4), ["predict", model, PATENT, "--what", ",".join(what), "--seed=4"]),
        (fit.simulate(patent, 100, seed=2), ["simulate", model, PATENT, "-n100", "--seed=2"]),
        (fit.covariance().reset_index(), ["summary", model, "--vcov"]),
    ]:
        pd.testing.assert_frame_equal(found, table(*words), check_dtype=False, check_exact=True)
    hypothesis = "mu[1]:lgRD = mu[2]:lgRD"
    assert fit.test(hypothesis)._asdict() == json.loads(command("test", model, hypothesis, "--json"))


@pytest.mark.filterwarnings("ignore::cumix.CumixWarning")
@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("y ~ x", {"k": range(1, 4), "criterion": "cv", "folds": np.int64(3)}, "-k1:3|--criterion=cv|--folds=3"),
        ("y ~ x", {"family": ["normal", "uniform(-20,20)"], "trace": True}, "--family=normal,uniform(-20,20)|--trace"),
        ("y ~ x", {"params": ["sigma[1] ~ w"], "links": {"sigma": "sqrt"}}, "--param=sigma[1] ~ w|--link=sigma=sqrt"),
        ("y ~ x", {"k": 3, "gate": ["~ w", "logit[3] ~ x"], "seed": None}, "-k3|--gate=~ w|--gate=logit[3] ~ x"),
        ("y ~ x", {"solver": "adam", "epochs": 5.0, "learning_rate": 1e-2}, "--solver=adam|--epochs=5"),
        (
            ["y ~ x", "w ~ 1"],
            {"family": ["normal", ["logistic", "normal"]], "params": [["sigma ~ x"], None]},
            "--param=sigma ~ x|--formula=w ~ 1|--family=logistic,normal",
        ),
    ],
)
def test_options_are_those_of_the_command(formula, options, words, lines, tmp_path):
    lines.to_csv(tmp_path / "lines.csv", index=False)
    printed = command("fit", tmp_path / "lines.csv", "--formula=y ~ x", *words.split("|"), "--json")
    assert cumix.fit(lines, formula, **options).to_dict() == json.loads(printed)


def test_every_option_of_the_command_is_known():
    listed = set(re.findall(r"^ +(?:-\w, *)?--([a-z-]+)", command("fit", "--help"), re.M))
    known = {name.replace("_", "-") for name in cumix.options()["name"]}
    assert listed - known == {"help", "output", "json", "components"}


@pytest.mark.filterwarnings("ignore::cumix.CumixWarning")
def test_validation_and_starts_may_be_objects(lines):
    trained = cumix.fit(lines[:200], "y ~ x", solver="adam", epochs=3, validation=lines[200:])
    assert trained.search["training"]["held_out_rows"] == 100
    resumed = cumix.fit(lines, "y ~ x", start_model=trained)
    assert (resumed.search["starts"], resumed.converged) == (1, True)


def test_short_forms_add_point_masses():
    y = np.random.default_rng(1).beta(2, 3, 400)
    y[:80], y[80:120] = 0, 1
    assert cumix.zero_one_inflated({"y": y}, "y ~ 1").mixing_weights == pytest.approx([0.7, 0.2, 0.1])
    assert cumix.one_inflated({"y": y[80:]}, "y ~ 1").mixing_weights == pytest.approx([0.875, 0.125])
    assert cumix.zero_inflated({"y": y}, "y ~ 1", family="gamma").mixing_weights == pytest.approx([0.8, 0.2])
    visits = cumix.zero_inflated(ROOT / "examples/data/nmes1988.csv", "visits ~ chronic", gate="~ insurance")
    assert list(visits.coefficients["label"])[-1] == "logit[2]:insuranceyes"


def test_a_defined_model_predicts_and_simulates():
    truth = cumix.define("y ~ x", {"mu[1]:x": 2, "mu[2]:(Intercept)": np.float32(5)})
    assert truth.predict({"x": [1, 3]})["mean"].tolist() == [3.5, 5.5]
    assert truth.simulate({"x": [1]}, n=4000)["y"].mean() == pytest.approx(3.5, abs=0.15)
    assert np.isnan(truth.loglik)
    assert "k=2" in repr(truth)


def test_fits_pickle_and_copy(patent):
    fit = cumix.fit(patent, **EXPERTS)
    for other in (pickle.loads(pickle.dumps(fit)), copy.deepcopy(fit)):
        assert other.to_dict() == fit.to_dict()
        assert other.predict(patent).equals(fit.predict(patent))


def test_names_stay_text_in_a_notebook(lines):
    fit = cumix.fit(lines.rename(columns={"x": "<b>x"}), "y ~ `<b>x`")
    assert "&lt;b&gt;x" in fit._repr_html_()
    assert "<b>" not in fit._repr_html_()
    assert repr(fit.summary()) == str(fit)


def test_failures_have_their_kind_and_the_librarys_message(lines, tmp_path):
    for options, message in [
        ({"family": "gamma"}, "row 2: y is .* but family gamma needs values above 0"),
        ({"k": 0}, "-k is 0"),
        ({"k": 2.5}, "whole number"),
        ({"k": [2, 5]}, "no gaps"),
        ({"seed": [1, 2]}, "one value"),
        ({"start": 3}, "did you mean 'starts'"),
        ({"device": "cuda:77"}, "--device cuda:77"),
    ]:
        with pytest.raises(ValueError, match=message):
            cumix.fit(lines, "y ~ x", **options)
    with pytest.raises(cumix.NoFitError):
        cumix.fit(lines, "I(2 * x) ~ x")
    with pytest.raises(ValueError, match="No such file"):
        cumix.load(tmp_path / "none.json")
    with pytest.raises(ValueError, match="unknown option 'solver' for predict"):
        cumix.fit(lines, "y ~ x").predict(lines, solver="em")


def test_warnings_point_at_the_caller(lines):
    with pytest.warns(cumix.CumixWarning, match="aliased") as caught:
        cumix.fit(lines.assign(z=lines["x"]), "y ~ x + z")
    assert caught[0].filename == __file__


@pytest.mark.filterwarnings("ignore::cumix.CumixWarning")
def test_a_network_fits_predicts_and_leaves_out_what_it_lacks(lines, tmp_path):
    fit = cumix.fit(lines, "y ~ body(x)", gate="~ w", networks={"body": [8, 4, "activation=tanh"]}, ensemble=2)
    assert (fit.k, fit.ensemble, fit.networks["activation"][0]) == (4, 2, "tanh")
    assert np.isnan(fit.bic)
    fit.save(tmp_path / "model.json")
    densities = cumix.load(tmp_path / "model.json").predict(lines, "log_density")
    assert densities.to_numpy().sum() == pytest.approx(fit.loglik, rel=1e-5)


def test_a_model_without_covariates_can_be_defined_on_any_table(lines):
    model = cumix.define("cbind(a, b) ~ 1", {"a.mu[1]:(Intercept)": 3}, lines, family="mvnormal", k=1)
    assert model.predict(lines)["a.mean"].tolist() == [3] * len(lines)
