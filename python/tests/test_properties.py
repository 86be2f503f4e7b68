"""Changes to the data that change a fit only as the mathematics says."""

import numpy as np
import pandas as pd
import pytest

import cumix

pytestmark = pytest.mark.filterwarnings("ignore:rows of weight 0", "ignore:no standard error for size")

FAMILIES = ["normal", "logistic", "gumbel", "lognormal", "gamma", "weibull", "poisson", "negbinomial"]
COUNTS = {"poisson", "negbinomial"}
POSITIVE = {"lognormal", "gamma", "weibull"}


@pytest.fixture(params=[(family, seed) for family in FAMILIES for seed in (1, 2)], ids=str)
def case(request):
    family, seed = request.param
    random = np.random.default_rng(seed)
    x, w = random.normal(size=(2, 400))
    eta = np.where(random.logistic(size=400) < w, 3.5 + 0.3 * x, 1 - 0.4 * x)
    y = eta + 0.3 * random.logistic(size=400)
    y = random.negative_binomial(20, 20 / (20 + np.exp(eta))) if family in COUNTS else y
    data = pd.DataFrame({"y": np.exp(y) if family in POSITIVE else y, "x": x, "w": w})
    return family, data, random


def fitted(data, family, **options):
    return cumix.fit(data, "y ~ x", family=family, gate="~ w", progress=False, **options)


def test_the_order_of_the_rows_does_not_matter(case):
    family, data, random = case
    shuffled = data.iloc[random.permutation(len(data))]
    assert fitted(shuffled, family).loglik == pytest.approx(fitted(data, family).loglik, abs=1e-5)


def test_a_covariate_may_have_any_origin_and_unit(case):
    family, data, random = case
    unit = 10.0 ** random.integers(-9, 10)
    moved = data.assign(x=unit * (data["x"] + 1e5), w=(7 - data["w"]) / unit)
    found, expected = fitted(moved, family), fitted(data, family)
    assert found.loglik == pytest.approx(expected.loglik, abs=1e-5)
    np.testing.assert_allclose(found.predict(moved, "posterior"), expected.predict(data, "posterior"), atol=1e-3)


@pytest.mark.parametrize("case", [(family, 3) for family in FAMILIES if family not in COUNTS], indirect=True, ids=str)
def test_the_unit_of_a_response_adds_its_jacobian(case):
    family, data, random = case
    unit = 10.0 ** random.integers(-9, 10)
    shift = 0 if family in POSITIVE else 1e4
    found = fitted(data.assign(y=unit * (data["y"] + shift)), family)
    assert found.loglik + len(data) * np.log(unit) == pytest.approx(fitted(data, family).loglik, abs=1e-5)


def test_whole_weights_are_copies(case):
    family, data, random = case
    copies = random.integers(4, size=len(data))
    found = fitted(data.assign(copies=copies), family, weights="copies")
    expected = fitted(data.loc[data.index.repeat(copies)], family)
    assert (found.loglik, found.bic) == pytest.approx((expected.loglik, expected.bic), abs=1e-5)
