"""The objective and the mixture kernel, against SciPy."""

import pickle

import numpy as np
import pytest
from conftest import Foreign
from scipy import optimize, special, stats

import cumix


def joint(y, mu, log_sigma, logits):
    return stats.norm.logpdf(y[:, None], mu, np.exp(log_sigma)) + special.log_softmax(logits, axis=1)


@pytest.mark.parametrize(("precision", "tolerance"), [("double", 1e-11), ("single", 1e-5)])
def test_the_objective_is_the_likelihood(precision, tolerance, lines):
    lines.loc[3, "x"] = np.nan
    objective = cumix.Objective(lines, "y ~ x", k=2, params=["sigma ~ x"], gate="~ x", precision=precision)
    assert (objective.size, objective.n, objective.device) == (10, 299, "cpu")
    used = lines.iloc[objective.rows]

    def terms(theta):
        eta = np.column_stack([np.ones(299), used["x"]]) @ theta.reshape(5, 2).T
        return joint(used["y"].to_numpy(), eta[:, [0, 2]], eta[:, [1, 3]], np.column_stack([np.zeros(299), eta[:, 4]]))

    theta = np.random.default_rng(1).normal(size=10) * 0.3
    value, gradient = objective.value_and_gradient(theta)
    densities = special.logsumexp(terms(theta), axis=1)
    assert value == objective.value(list(theta)) == pytest.approx(densities.sum(), rel=tolerance)
    slopes = optimize.approx_fprime(theta, lambda point: special.logsumexp(terms(point), axis=1).sum())
    np.testing.assert_allclose(gradient, slopes, atol=2e-3)
    np.testing.assert_allclose(objective.log_densities(theta), densities, rtol=tolerance)
    out = np.empty((2, 299)).T
    objective.posteriors(theta, Foreign(out))
    np.testing.assert_allclose(out, special.softmax(terms(theta), axis=1), atol=tolerance)
    assert objective.model(theta).coefficients["estimate"].tolist() == theta.tolist()


def test_the_objective_refuses_bad_arguments(lines):
    objective = cumix.Objective(lines, "y ~ 1", k=1)
    for call, message in [
        (lambda: objective.value_and_gradient([0, 0, 0]), "theta has 3 numbers"),
        (lambda: objective.value([[0, 0]]), "2 dimensions"),
        (lambda: objective.log_densities([0, 0], np.empty(7)), "must be 300 x 1"),
        (lambda: objective.log_densities([0, 0], [0.0] * 300), "writable"),
        (lambda: objective.log_densities([0, 0], np.empty(300, int)), "floats or doubles"),
        (lambda: cumix.Objective(lines, "y ~ 1", solver="em"), "unknown option"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(objective)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-11), (np.float32, 1e-4)])
def test_the_kernel_is_the_mixture_density(dtype, tolerance):
    random = np.random.default_rng(2)
    kernel = pickle.loads(pickle.dumps(cumix.MixtureKernel(k=3)))
    eta, y = (random.normal(size=(500, kernel.size)) * 0.5).astype(dtype), random.normal(size=500)
    terms = joint(y, *(eta[:, places].astype(float) for places in ([0, 2, 4], [1, 3, 5], [6, 7, 8])))
    value, gradient = kernel.value_and_gradient(eta, y)
    assert value.dtype == gradient.dtype == dtype
    posteriors = special.softmax(terms, axis=1)
    np.testing.assert_allclose(kernel.log_density(Foreign(eta), y), special.logsumexp(terms, axis=1), atol=tolerance)
    assert kernel.value_and_gradient(eta[:0], y[:0])[1].shape == (0, 9)
    with pytest.raises(ValueError, match="row 2: y is nan"):
        kernel.log_density(eta[:2], np.ma.array(y[:2], mask=[0, 1]))
    np.testing.assert_allclose(kernel.posteriors(eta, y), posteriors, atol=tolerance)
    np.testing.assert_allclose(gradient[:, 6:], posteriors - special.softmax(eta[:, 6:], axis=1), atol=tolerance)
