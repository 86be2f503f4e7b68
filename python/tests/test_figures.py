"""The numbers behind the figures, against SciPy and plain counts."""

import numpy as np
import pandas as pd
import pytest
from conftest import EXPERTS, PATENT, two_lines
from scipy import stats

import cumix


def of_kind(made, kind):
    return [figure for figure in made["figures"] if figure["kind"] == kind]


def layers(figure, mark):
    found = [layer for layer in figure["layers"] if layer["mark"] == mark]
    return [(np.array(layer["x"], float), np.array(layer["y"], float)) for layer in found]


def test_curves_are_the_means_and_quantiles_of_the_components(patent):
    fit = cumix.fit(patent, **EXPERTS)
    made = fit.figures(patent)
    [figure] = of_kind(made, "data")
    clusters = fit.predict(patent, "cluster")["cluster"]
    for k in range(3):
        x, mean = layers(figure, "line")[k]
        a, b = fit.coefficients.query(f"component == {k + 1} and parameter == 'mu'")["estimate"]
        assert mean == pytest.approx(np.exp(a + b * x))
        band = layers(figure, "area")[k][1]
        assert band[: len(x)].tolist() == stats.poisson.ppf(0.05, mean).tolist()
        assert band[len(x) : -1][::-1].tolist() == stats.poisson.ppf(0.95, mean).tolist()
        own = patent[clusters == k + 1]
        assert sorted(zip(*layers(figure, "points")[k], strict=True)) == sorted(zip(own.lgRD, own.Patents, strict=True))
    x, weight = layers(of_kind(made, "gate")[0], "line")[1]
    assert weight == pytest.approx(fit.predict({"RDS": x}, "gate")["gate[2]"].to_numpy())


def test_counts_are_weighted_and_expected_of_the_model():
    y, weight = np.array([0, 1, 2, 3, 5, 8, 1e12]), np.array([30, 9, 14, 11, 4, 1, 0])
    data = {"y": y, "n": weight}
    fit = cumix.fit(data, "y ~ 1", k=1, family="poisson", inflate=[0], weights="n")
    [figure] = of_kind(fit.figures(data), "counts")
    assert layers(figure, "area")[0][1][2::5] ** 2 == pytest.approx([30, 9, 14, 11, 0, 4, 0, 0, 1])
    x, root = layers(figure, "line")[-1]
    share, zeros = fit.mixing_weights
    chance = share * stats.poisson.pmf(x, np.exp(fit.coefficients["estimate"][0])) + zeros * (x == 0)
    assert x.tolist() == list(range(9))
    assert root**2 == pytest.approx(69 * chance)


@pytest.mark.parametrize("family", ["mvnormal", "mvt"])
def test_an_ellipse_holds_nine_tenths_of_its_component(family):
    from matplotlib.path import Path

    random = np.random.default_rng(1)
    scale = 1 if family == "mvnormal" else np.sqrt(4 / random.chisquare(4, (20_000, 1)))
    rows = scale * random.multivariate_normal([0, 0], [[1, -2.4], [-2.4, 9]], 20_000) + [5, 1]
    data = {"a": rows[:, 0], "b": rows[:, 1]}
    [figure] = of_kind(cumix.fit(data, "cbind(a, b) ~ 1", k=1, family=family).figures(data), "pair")
    outline = Path(np.column_stack(layers(figure, "line")[0]))
    assert outline.contains_points(rows).mean() == pytest.approx(0.9, abs=0.01)


def test_the_checks_tell_a_right_model_from_a_wrong_one():
    data = two_lines(5000)
    gaps = []
    for k in (2, 1):
        made = cumix.fit(data, "y ~ x", k=k, gate="~ w" if k > 1 else "~ 1").figures(data)
        x, y = layers(of_kind(made, "quantiles")[0], "points")[0]
        ratios = layers(of_kind(made, "calibration")[0], "area")[0][1][2::5]
        assert ratios.mean() == pytest.approx(1)
        gaps.append((np.abs(x - y)[np.abs(x) < 2.5].max(), np.abs(ratios - 1).max()))
    assert gaps[0][0] < 0.12 < 0.3 < gaps[1][0]
    assert gaps[0][1] < 0.2 < 0.4 < gaps[1][1]


def test_each_model_gets_the_figures_that_apply(lines):
    data = lines.assign(g=list("abc") * 100, hit=lines.y > 0, n=(lines.y**2).round(), id=np.arange(300) // 3)
    cases = [
        ({"formula": "y ~ s(x) + te(x, w) + ri(g)", "k": "1:2"}, {"effect", "criteria", "data", "quantiles"}),
        ({"formula": "y ~ f(x)", "networks": {"f": [4]}, "epochs": 3}, {"loss", "data", "posteriors"}),
        ({"formula": "y ~ x", "covariate_density": "x + w"}, {"gate", "pair"}),
        ({"formula": "hit ~ x + g", "family": "bernoulli", "k": 1}, {"calibration", "coefficients"}),
        ({"formula": "g ~ x", "family": "multinomial", "k": 1}, {"profile", "calibration"}),
        ({"formula": "cbind(x, w, y) ~ 1", "family": "vmf"}, {"profile", "weights"}),
        ({"formula": "n ~ lasso(x, w)", "family": "negbinomial", "k": 1}, {"counts", "path"}),
        ({"formula": "y ~ kernel(x)", "family": "cauchy", "group": "id"}, {"effect", "distribution"}),
    ]
    for model, kinds in cases:
        rows = data
        if model.get("family") == "vmf":
            rows = data[["x", "w", "y"]].div(np.linalg.norm(data[["x", "w", "y"]], axis=1), axis=0)
        figures = cumix.fit(rows, **model).figures(rows)["figures"]
        assert kinds <= {figure["kind"] for figure in figures}, model
        for figure in figures:
            assert figure["layers"], figure["title"]
            assert all(figure[axis]["label"] and figure[axis]["ticks"] for axis in "xy"), figure["title"]


def test_a_page_stays_small_and_says_that_it_samples(tmp_path):
    data = two_lines(400_000)
    fit = cumix.fit({name: values[:3000] for name, values in data.items()}, "y ~ s(x) + w", gate="~ w", k=3)
    fit.report(tmp_path / "page.html", data)
    page = (tmp_path / "page.html").read_text()
    assert len(page) < 600_000
    assert "drawn at random from 400000" in page


def test_matplotlib_draws_the_same_figures(lines, tmp_path):
    pytest.importorskip("matplotlib").use("agg")
    data = lines.assign(g=["$\\no$", "b", "c"] * 100)
    fit = cumix.fit(data, "y ~ s(x) + te(x, w) + g")
    for rows in (None, data):
        drawn = fit.plot(rows)
        assert [axes.get_title() for axes in drawn.axes] == [own["title"] for own in fit.figures(rows)["figures"]]
    drawn.savefig(tmp_path / "figure.png")
    [axes] = cumix.fit(PATENT, **EXPERTS).plot(PATENT, along="lgRD", only="data").axes
    points = np.concatenate([collection.get_offsets() for collection in axes.collections])
    assert sorted(points.tolist()) == sorted(pd.read_csv(PATENT)[["lgRD", "Patents"]].to_numpy().tolist())


def test_bad_requests_are_refused(tmp_path):
    path = tmp_path / "patent.csv"
    path.write_bytes(PATENT.read_bytes())
    fit = cumix.fit(path, **EXPERTS)
    with pytest.raises(cumix.InputError, match="did you mean 'lgRD'"):
        fit.figures(path, along="lgrd")
    with pytest.raises(cumix.InputError, match="no column 'Patents'"):
        fit.figures({"lgRD": [1.0], "RDS": [0.1]})
    with pytest.raises(cumix.InputError, match="row 3: Patents is -1"):
        fit.figures({"lgRD": [np.nan, 1, 1], "RDS": [0.1] * 3, "Patents": [1, 1, -1]})
    with pytest.raises(cumix.InputError, match="overwrite"):
        fit.report(path, path)
