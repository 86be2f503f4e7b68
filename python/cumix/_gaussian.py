"""A drop-in for scikit-learn's GaussianMixture."""

import warnings
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array, check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from ._errors import InputError
from ._gaussian_theta import Array, Gaussians, Packing
from ._objective import Objective

_COVARIANCES = {"full": "full", "tied": "tied", "diag": "diagonal", "spherical": "spherical"}
_STARTS = ("kmeans", "k-means++", "random", "random_from_data")
_COLLAPSED = (
    "a component has an ill-defined empirical covariance: it has too few distinct rows, or one of its columns is a "
    "linear function of others. Use fewer components or a larger reg_covar"
)


class GaussianMixture(DensityMixin, BaseEstimator):  # type: ignore[misc]
    """Takes the arguments of sklearn.mixture.GaussianMixture, and has its attributes and methods.

    From the same start it takes the same steps of EM, in double precision also for float32 input.
    Its own starts differ: "kmeans" and "k-means++" both run k-means on a subsample, and the two random kinds put the
    means at random rows. `fit` and `score` also take `sample_weight`, and `device` and `threads` are as in cumix.fit.

    cumix.fit with family="mvnormal" searches far more starts, needs no reg_covar, and can choose k.
    """

    def __init__(
        self,
        n_components: int = 1,
        *,
        covariance_type: str = "full",
        tol: float = 1e-3,
        reg_covar: float = 1e-6,
        max_iter: int = 100,
        n_init: int = 1,
        init_params: str = "kmeans",
        weights_init: Any = None,
        means_init: Any = None,
        precisions_init: Any = None,
        random_state: Any = None,
        warm_start: bool = False,
        verbose: int = 0,
        verbose_interval: int = 10,
        device: str = "auto",
        threads: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.tol = tol
        self.reg_covar = reg_covar
        self.max_iter = max_iter
        self.n_init = n_init
        self.init_params = init_params
        self.weights_init = weights_init
        self.means_init = means_init
        self.precisions_init = precisions_init
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose
        self.verbose_interval = verbose_interval
        self.device = device
        self.threads = threads

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> "GaussianMixture":
        self._check_arguments()
        resumes = self.warm_start and hasattr(self, "converged_")
        rows = validate_data(self, X, dtype=[np.float64, np.float32], ensure_min_samples=2, reset=not resumes)
        weights = _row_weights(sample_weight, len(rows))
        objective = self._objective(rows, weights, self.n_components)
        if objective.n < self.n_components:
            raise InputError(
                f"Expected n_samples >= n_components but got n_components = {self.n_components}, "
                f"n_samples = {objective.n}"
            )
        total = len(rows) if weights is None else weights.sum()
        if resumes:
            runs = [self._climb(objective, self._theta(), total, self.lower_bound_)]
        else:
            state = check_random_state(self.random_state)
            runs = [self._climb(objective, self._start(objective, rows, state), total) for _ in range(self.n_init)]
        theta, bounds, converged = max(runs, key=lambda run: run[1][-1] if run[1] else -np.inf)

        if self.verbose:
            print(f"The best start {'converged' if converged else 'did not converge'} in {len(bounds)} iterations.")

        packing = self._packing()
        found = packing.unpack(theta)
        try:
            roots = packing.precision_roots(found.covariances)
        except np.linalg.LinAlgError:
            raise InputError(_COLLAPSED) from None
        self.weights_, self.means_, self.covariances_ = found
        self.precisions_cholesky_ = roots
        self.precisions_ = roots @ np.swapaxes(roots, -1, -2) if self.covariance_type in ("full", "tied") else roots**2
        self.converged_, self.n_iter_, self.lower_bounds_ = converged, len(bounds), bounds
        self.lower_bound_: float = bounds[-1] if bounds else -np.inf
        if not converged and self.max_iter > 0:
            advice = "The best start did not converge. Try other starts, or raise max_iter or tol."
            warnings.warn(advice, ConvergenceWarning, stacklevel=2)
        return self

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        return self.fit(X, y, sample_weight).predict(X)

    def predict(self, X: Any) -> Any:
        return self._on(X).clusters(self._theta()).astype(np.intp) - 1

    def predict_proba(self, X: Any) -> Any:
        return self._on(X).posteriors(self._theta())

    def score_samples(self, X: Any) -> Any:
        return self._on(X).log_densities(self._theta())

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        densities = self.score_samples(X)
        return float(np.average(densities, weights=_row_weights(sample_weight, len(densities))))

    def aic(self, X: Any) -> float:
        return float(2 * self._n_parameters() - 2 * self.score_samples(X).sum())

    def bic(self, X: Any) -> float:
        densities = self.score_samples(X)
        return float(self._n_parameters() * np.log(len(densities)) - 2 * densities.sum())

    def sample(self, n_samples: int = 1) -> tuple[Array, Any]:
        """The rows, in the order of their components, and those."""
        check_is_fitted(self)
        check_scalar(n_samples, "n_samples", Integral, min_val=1)
        data = dict.fromkeys(_names(self.means_.shape[1]), np.zeros(1))
        model = self._objective(data, None, len(self.means_)).model(self._theta())
        seed = check_random_state(self.random_state).randint(2**31)
        drawn = np.array(model.simulate(n=n_samples, seed=seed, progress=False, threads=self.threads), np.float64)
        drawn = drawn[np.argsort(drawn[:, -1], kind="stable")]
        return drawn[:, :-1], drawn[:, -1].astype(np.intp) - 1

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "weights_")

    def _n_parameters(self) -> int:
        check_is_fitted(self)
        return len(self._theta())

    def _check_arguments(self) -> None:
        for name, least in (("n_components", 1), ("max_iter", 0), ("n_init", 1), ("verbose_interval", 1)):
            check_scalar(getattr(self, name), name, Integral, min_val=least)
        for name in ("tol", "reg_covar"):
            check_scalar(getattr(self, name), name, Real, min_val=0)
        for name, known in (("covariance_type", tuple(_COVARIANCES)), ("init_params", _STARTS)):
            if getattr(self, name) not in known:
                raise InputError(f"{name} is {getattr(self, name)!r}, but must be one of {', '.join(known)}")

    def _packing(self) -> Packing:
        return Packing(self.covariance_type, self.n_components, self.n_features_in_)

    def _theta(self) -> Array:
        packing = Packing(self.covariance_type, *self.means_.shape)
        return packing.pack(Gaussians(self.weights_, self.means_, self.covariances_))

    def _objective(self, rows: Any, weights: Array | None, components: int) -> Objective:
        data = rows if isinstance(rows, dict) else dict(zip(_names(rows.shape[1]), rows.T, strict=True))
        return Objective(
            data if weights is None else data | {"weight": weights},
            f"cbind({', '.join(data)}) ~ 1",
            family="mvnormal",
            covariance=_COVARIANCES[self.covariance_type],
            k=components,
            weights=None if weights is None else "weight",
            device=self.device,
            threads=self.threads,
            progress=False,
        )

    def _on(self, X: Any) -> Objective:
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=[np.float64, np.float32], reset=False)
        return self._objective(rows, None, len(self.means_))

    def _given(self, name: str, shape: tuple[int, ...]) -> Any:
        array = getattr(self, name)
        if array is not None and (array := np.asarray(array, np.float64)).shape != shape:
            raise InputError(f"{name} should have the shape of {shape}, but has {array.shape}")
        return array

    def _start(self, objective: Objective, rows: Any, state: np.random.RandomState) -> Array:
        packing = self._packing()
        weights = self._given("weights_init", (self.n_components,))
        means = self._given("means_init", (self.n_components, self.n_features_in_))
        precisions = self._given("precisions_init", packing.covariance_shape)
        if weights is not None and not ((weights >= 0).all() and abs(weights.sum() - 1) < 1e-6):
            raise InputError("weights_init should be from 0 to 1, and add up to 1")
        if precisions is not None and not packing.is_definite(precisions):
            raise InputError("precisions_init should be symmetric and positive definite")
        parts: list[Any] = [weights, means, None if precisions is None else packing.inverse(precisions)]
        if any(part is None for part in parts):
            own = packing.unpack(objective.start(state.randint(2**31)))
            if self.init_params.startswith("random"):
                picked = objective.rows[state.choice(objective.n, self.n_components, replace=False)]
                own = own._replace(means=rows[picked])
            parts = [own[index] if part is None else part for index, part in enumerate(parts)]
        return packing.pack(Gaussians(*parts))

    def _climb(
        self, objective: Objective, theta: Array, total: float, bound: float = -np.inf
    ) -> tuple[Array, list[float], bool]:
        """Returns the last theta, the mean log-likelihood before each step, and whether it converged."""
        bounds: list[float] = []
        for iteration in range(1, self.max_iter + 1):
            value, theta = objective.em_step(theta, self.reg_covar)
            if not np.isfinite(theta).all():
                raise InputError(_COLLAPSED)
            change, bound = value / total - bound, value / total
            bounds.append(bound)
            if self.verbose and iteration % self.verbose_interval == 0:
                print(f"  Iteration {iteration}, change {change:.5f}")
            if abs(change) < self.tol:
                return theta, bounds, True
        return theta, bounds, False


def _names(columns: int) -> list[str]:
    return [f"x{index + 1}" for index in range(columns)]


def _row_weights(sample_weight: Any, rows: int) -> Array | None:
    if sample_weight is None:
        return None
    weights: Array = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (rows,):
        raise InputError(f"sample_weight has the shape {weights.shape}, but X has {rows} rows")
    if (weights < 0).any():
        raise InputError("sample_weight must be 0 or more in every row")
    if not weights.any():
        raise InputError("sample_weight is zero in every row")
    return weights
