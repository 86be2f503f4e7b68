import pickle
import subprocess
import sys

import numpy as np
import pytest
from scipy.stats import multivariate_t, vonmises_fisher
from sklearn import mixture
from sklearn.utils.estimator_checks import check_estimator

import cumix

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
TYPES = ["full", "tied", "diag", "spherical"]
ATTRIBUTES = ["weights_", "means_", "covariances_", "precisions_", "precisions_cholesky_", "lower_bounds_"]


@pytest.fixture
def rows():
    draws = np.random.default_rng(3)
    centres = 2 * draws.normal(size=(3, 9))
    return (centres[draws.integers(3, size=700)] + draws.normal(size=(700, 9))) * np.arange(1, 10) + 50


def start_for(rows, covariance_type):
    rough = mixture.GaussianMixture(
        3, covariance_type=covariance_type, max_iter=1, init_params="random", random_state=0
    )
    rough.fit(rows)
    given = {"weights_init": [0.2, 0.3, 0.5], "means_init": rows[:3], "precisions_init": rough.precisions_}
    return given | {"n_components": 3, "covariance_type": covariance_type}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_it_passes_the_checks_of_scikit_learn():
    assert {result["status"] for result in check_estimator(cumix.GaussianMixture())} <= {"passed", "skipped"}
    assert set(mixture.GaussianMixture().get_params().items()) <= set(cumix.GaussianMixture().get_params().items())


@pytest.mark.parametrize("covariance_type", TYPES)
@pytest.mark.parametrize("arguments", [{}, {"reg_covar": 0.5, "max_iter": 3}])
def test_it_takes_the_steps_of_scikit_learn(rows, covariance_type, arguments):
    arguments = arguments | start_for(rows, covariance_type)
    ours, theirs = cumix.GaussianMixture(**arguments).fit(rows), mixture.GaussianMixture(**arguments).fit(rows)
    assert (ours.n_iter_, ours.converged_) == (theirs.n_iter_, theirs.converged_)
    for name in ATTRIBUTES:
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-7, atol=1e-10, err_msg=name)
    for method in ("predict", "predict_proba", "score_samples", "score", "aic", "bic"):
        found, expected = (getattr(model, method)(rows[:50]) for model in (pickle.loads(pickle.dumps(ours)), theirs))
        np.testing.assert_allclose(found, expected, rtol=1e-7, atol=1e-10, err_msg=method)


@pytest.mark.parametrize("covariance_type", TYPES)
def test_weights_count_as_copies_and_samples_follow_the_model(rows, covariance_type):
    weights = np.arange(700) % 3
    arguments = start_for(rows, covariance_type) | {"random_state": 1}
    weighted = cumix.GaussianMixture(**arguments).fit(rows, sample_weight=weights)
    repeated = mixture.GaussianMixture(**arguments).fit(rows.repeat(weights, axis=0))
    np.testing.assert_allclose(weighted.covariances_, repeated.covariances_, rtol=1e-7, atol=1e-10)
    drawn, labels = weighted.sample(20_000)
    assert (np.diff(labels) >= 0).all()
    assert weighted.score(drawn) == pytest.approx(repeated.score(repeated.sample(20_000)[0]), abs=0.1)


def test_its_own_starts_find_the_clusters_and_a_warm_start_goes_on(rows):
    best = mixture.GaussianMixture(3, n_init=5, random_state=0).fit(rows).lower_bound_
    for init_params in ("kmeans", "random_from_data"):
        model = cumix.GaussianMixture(3, n_init=8, init_params=init_params, random_state=0).fit(rows)
        assert model.lower_bound_ == pytest.approx(best, abs=2e-3)
    arguments = start_for(rows, "full") | {"tol": 0}
    warm = cumix.GaussianMixture(**arguments, max_iter=2, warm_start=True).fit(rows).fit(rows)
    np.testing.assert_allclose(warm.means_, cumix.GaussianMixture(**arguments, max_iter=4).fit(rows).means_)


def test_no_iterations_leave_the_start(rows):
    arguments = start_for(rows, "full")
    model = cumix.GaussianMixture(**arguments, max_iter=0).fit(rows)
    np.testing.assert_allclose(model.means_, arguments["means_init"])
    np.testing.assert_allclose(model.precisions_, arguments["precisions_init"], atol=1e-12)


@pytest.mark.parametrize("covariance_type", TYPES)
def test_clusters_may_be_one_row_repeated(covariance_type):
    rows = np.repeat(np.eye(4), 30, axis=0)
    labels = cumix.GaussianMixture(4, covariance_type=covariance_type, random_state=0).fit_predict(rows)
    assert np.bincount(labels).tolist() == [30] * 4


def test_a_wild_row_leaves_the_score_of_another_alone(rows):
    model = cumix.GaussianMixture(2, random_state=0).fit(rows)
    assert model.score_samples([rows[0], [1e20] * 9])[0] == pytest.approx(model.score_samples(rows)[0])


@pytest.mark.parametrize("weights", [[1, 0], [0, 1]])
def test_a_weight_of_zero_stays(rows, weights):
    model = cumix.GaussianMixture(2, weights_init=weights, random_state=0).fit(rows)
    np.testing.assert_allclose(model.weights_, weights, atol=1e-9)


def test_a_frozen_component_is_kept_or_refused(rows):
    saved = cumix.fit(rows, "cbind(x1, x2, x3) ~ scale(x4)", family="mvnormal")
    frozen = {"family": "mvnormal", "start_model": saved, "freeze": [1, 2]}
    assert cumix.fit(rows, "cbind(x3, x1, x2) ~ scale(x4)", **frozen).loglik == pytest.approx(saved.loglik)
    for data, formula, covariance in [
        (rows, "cbind(x1, x2, x3) ~ scale(x4)", "tied"),
        (rows, "cbind(x1, x2, x3) ~ 1", "full"),
        (rows, "cbind(x1, x2, x3, x5) ~ scale(x4)", "full"),
        (rows[:300], "cbind(x1, x2, x3) ~ scale(x4)", "full"),
    ]:
        with pytest.raises(ValueError, match="cannot be frozen"):
            cumix.fit(data, formula, covariance=covariance, **frozen)


def test_a_singular_covariance_names_its_cause(rows):
    rows[:, 2] = 7
    assert cumix.GaussianMixture().fit(rows).covariances_[0, 2, 2] == pytest.approx(1e-6)
    with pytest.raises(ValueError, match="linear function"):
        cumix.GaussianMixture(reg_covar=0).fit(rows)


def test_memory_does_not_grow_with_rows_times_components():
    program = """
import resource, sys, warnings, numpy as np, cumix
warnings.simplefilter("ignore")
rows = np.random.default_rng(0).normal(size=(int(sys.argv[1]), 8))
start = {"weights_init": np.full(1024, 1 / 1024), "means_init": rows[:1024], "precisions_init": np.ones((1024, 8))}
cumix.GaussianMixture(1024, covariance_type="diag", max_iter=1, device="cpu", **start).fit_predict(rows)
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""
    few, many = (int(subprocess.check_output([sys.executable, "-c", program, rows])) for rows in ("2000", "100000"))
    assert (many - few) * 1024 < 0.1 * 100_000 * 1024 * 8


def test_other_vectors_have_the_densities_of_scipy(rows):
    formula = f"cbind({', '.join(f'x{j}' for j in range(1, 10))}) ~ 1"
    heavy = cumix.fit(rows[:, :9] + np.random.default_rng(0).standard_t(2, (700, 1)), formula, family="mvt", k=1)
    shape = heavy.to_dict()["ellipsoids"][0]
    scale = np.reshape(shape["correlation"], (9, 9)) * np.outer(shape["sd"], shape["sd"])
    expected = multivariate_t(shape["mean"], scale, np.exp(heavy.coefficients["estimate"].iloc[-1]))
    np.testing.assert_allclose(heavy.predict(rows, "log_density")["log_density"], expected.logpdf(rows))
    assert heavy.divergences()["entropy"][0] == pytest.approx(expected.entropy())

    units = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    fit = cumix.fit(rows, formula, family="vmf", k=1, prior={"weights": 2})
    assert fit.loglik == pytest.approx(vonmises_fisher(*vonmises_fisher.fit(units)).logpdf(units).sum())
