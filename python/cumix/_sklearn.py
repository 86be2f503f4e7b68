"""The regressor and the classifier for scikit-learn."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, column_or_1d, validate_data

from ._arrays import library_of
from ._data import named_columns
from ._errors import InputError, NoFitError, warn
from ._fit import Fit
from ._fitting import fit


class _Supervised(BaseEstimator):  # type: ignore[misc]
    """What the regressor and the classifier have in common."""

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "fit_")

    def _fit_columns(self, columns: dict[str, Any], y: Any, sample_weight: Any) -> None:
        self._response = _unused("y", columns)
        columns[self._response] = y
        check_consistent_length(*columns.values(), sample_weight)
        options = {name: getattr(self, name) for name in _PASSED_ON if hasattr(self, name)}
        options |= {"seed": self._seed(), **(self.options or {})}
        if sample_weight is not None:
            options["weights"] = _unused("weight", columns)
            columns[options["weights"]] = _numbers(sample_weight, "sample_weight")
            if not columns[options["weights"]].any():
                raise InputError("sample_weight is zero in every row")
        fitted = self._fit_what_is_possible(columns, options)
        if fitted.dropped_rows:
            raise InputError(f"Input X contains NaN or another missing value in {fitted.dropped_rows} rows")
        self.fit_: Fit = fitted

    def _formula(self, response: str) -> str:
        return f"{response} ~ {self.formula.strip().removeprefix('~')}"

    def _predict_columns(self, columns: dict[str, Any], what: str) -> NDArray[np.float64]:
        frame = self.fit_.predict(columns, what, progress=False, device=self.device, threads=self.threads)
        return np.array(frame, np.float64)

    def _columns(self, X: Any, reset: bool) -> dict[str, Any]:
        is_frame = library_of(X) in ("pandas", "polars", "pyarrow") and hasattr(X, "columns")
        checked = validate_data(self, X, reset=reset, skip_check_array=is_frame)
        columns = [column for _, column in named_columns(X)] if is_frame else list(checked.T)
        names = getattr(self, "feature_names_in_", [f"x{index + 1}" for index in range(len(columns))])
        return dict(zip(names, columns, strict=True))

    def _seed(self) -> Any:
        state = self.random_state
        return state.randint(2**31) if isinstance(state, np.random.RandomState) else state


class MixtureRegressor(RegressorMixin, _Supervised):  # type: ignore[misc]
    """A mixture of regressions or experts. `predict` gives the mean of the mixture.

    Formulas name the columns of a data frame, which may be categorical. Those of an array are x1, x2 and so on.
    If the model has no valid maximum, it warns and fits one component; and if that fits exactly, least squares.

    Parameters
    ----------
    k : the number of components, or a pair with the ends of a range that BIC chooses from.
    formula : the right-hand side for the family's first parameter.
    family, params, gate, inflate, solver, starts, device, threads : as in cumix.fit.
    random_state : the seed. By default it is fixed.
    options : a dict of any other options of cumix.fit.

    Attributes
    ----------
    fit_ : the cumix.Fit.
    """

    def __init__(
        self,
        k: Any = (1, 3),
        *,
        formula: str = "~ .",
        family: Any = "normal",
        params: Any = None,
        gate: Any = None,
        inflate: Any = None,
        solver: str = "auto",
        starts: int | None = None,
        device: str = "auto",
        threads: int | None = None,
        random_state: Any = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.k = k
        self.formula = formula
        self.family = family
        self.params = params
        self.gate = gate
        self.inflate = inflate
        self.solver = solver
        self.starts = starts
        self.device = device
        self.threads = threads
        self.random_state = random_state
        self.options = options

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "MixtureRegressor":
        if y is None:
            raise InputError("MixtureRegressor requires y to be passed, but the target y is None")
        self._fit_columns(self._columns(X, reset=True), _numbers(y, "y"), sample_weight)
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
        return self._predict(X, None, "mean")[:, 0]

    def predict_quantile(self, X: Any, probability: float) -> NDArray[np.float64]:
        return self._predict(X, None, f"quantile:{probability}")[:, 0]

    def log_density(self, X: Any, y: Any) -> NDArray[np.float64]:
        """Of each y given its X. Its mean tells mixtures apart better than `score`, which sees only their means."""
        return self._predict(X, y, "log_density")[:, 0]

    def posteriors(self, X: Any, y: Any) -> NDArray[np.float64]:
        return self._predict(X, y, "posterior")

    def _fit_what_is_possible(self, columns: dict[str, Any], options: dict[str, Any]) -> Fit:
        """scikit-learn expects predictions from any data, also from too few rows or from a y without noise."""
        simpler = {"k": 1, "gate": None if self.inflate is None else self.gate}
        ways: list[tuple[str, dict[str, Any]]] = [("", {})]
        if isinstance(self.family, str):
            ways.append(("one component", simpler))
        if self.family == "normal":
            ways.append(("least squares", simpler | {"params": "sigma ~ 0"}))
        failures: list[NoFitError] = []
        for name, changes in ways:
            try:
                fitted = fit(columns, self._formula(self._response), progress=False, **options | changes)
            except NoFitError as failure:  # noqa: PERF203
                failures.append(failure)
            except InputError:
                if not failures:
                    raise
            else:
                warn(f"{failure}. So this is the fit of {name}" for failure in failures[:1])
                self._has_density = "params" not in changes
                return fitted
        raise failures[0]

    def _predict(self, X: Any, y: Any, what: str) -> NDArray[np.float64]:
        check_is_fitted(self)
        if what != "mean" and not self._has_density:
            raise NoFitError("the model fits y exactly, so it has a mean but no density")
        columns = self._columns(X, reset=False)
        if y is not None:
            columns[self._response] = _numbers(y, "y")
        return self._predict_columns(columns, what)


class MixtureClassifier(ClassifierMixin, _Supervised):  # type: ignore[misc]
    """A mixture of multinomial logistic regressions, with a gate that chooses among them.

    Formulas name the columns as in MixtureRegressor. The defaults have a light ridge, which keeps the coefficients
    finite where the classes can be separated.

    Parameters
    ----------
    k : the number of components, or a pair with the ends of a range that BIC chooses from.
    formula : the right-hand side for the logits of the classes.
    gate, solver, starts, device, threads : as in cumix.fit.
    random_state : the seed. By default it is fixed.
    options : a dict of any other options of cumix.fit.

    Attributes
    ----------
    classes_ : the labels.
    fit_ : the cumix.Fit. Its levels are places in `classes_`.
    """

    def __init__(
        self,
        k: Any = (1, 3),
        *,
        formula: str = "~ ridge(., lambda=1e-4)",
        gate: Any = "~ ridge(., lambda=1e-4)",
        solver: str = "auto",
        starts: int | None = None,
        device: str = "auto",
        threads: int | None = None,
        random_state: Any = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.k = k
        self.formula = formula
        self.gate = gate
        self.solver = solver
        self.starts = starts
        self.device = device
        self.threads = threads
        self.random_state = random_state
        self.options = options

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "MixtureClassifier":
        if y is None:
            raise InputError("MixtureClassifier requires y to be passed, but the target y is None")
        columns = self._columns(X, reset=True)
        labels = column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)
        check_classification_targets(labels)
        self.classes_, places = np.unique(labels, return_inverse=True)
        self._fit_columns(columns, places.astype(np.float64), sample_weight)
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        check_is_fitted(self)
        found = self._predict_columns(self._columns(X, reset=False), "mean")
        probabilities = np.zeros((len(found), len(self.classes_)))
        probabilities[:, self._present] = found
        return probabilities

    def predict_log_proba(self, X: Any) -> NDArray[np.float64]:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def predict(self, X: Any) -> Any:
        places = self.predict_proba(X).argmax(axis=1)
        return self.classes_[places]

    def _fit_what_is_possible(self, columns: dict[str, Any], options: dict[str, Any]) -> Fit:
        """A class whose rows all have weight 0 is none to the model."""
        places = columns[self._response]
        counted = places[columns[options["weights"]] > 0] if "weights" in options else places
        self._present = np.unique(counted).astype(int)
        if len(self._present) < 2:
            raise InputError("MixtureClassifier needs rows of at least 2 classes, but y has only one class")
        if all(isinstance(column, np.ndarray) and column.dtype.kind in "biuf" for column in columns.values()):
            columns, options = _merge_copies(columns, options)
        return fit(columns, self._formula(f"factor({self._response})"), family="multinomial", progress=False, **options)


_PASSED_ON = ("k", "family", "params", "gate", "inflate", "solver", "starts", "device", "threads")


def _merge_copies(columns: dict[str, Any], options: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The distinct rows, sorted, with their total weights. scikit-learn expects weights and copies to give the same
    seven digits, and a likelihood as flat as that of separable classes does so only from the same input."""
    name = options.get("weights") or _unused("weight", columns)
    names = [own for own in columns if own != name]
    rows = np.column_stack([columns[own] for own in names]).astype(np.float64, order="C", copy=False)
    weights = columns.get(name, np.ones(len(rows)))
    if (weights < 0).any():
        return columns, options  # For the library to refuse.
    rows, weights = rows[weights > 0], weights[weights > 0]
    _, firsts, places = np.unique(rows.view(f"V{rows[0].nbytes}").ravel(), return_index=True, return_inverse=True)
    merged, totals = dict(zip(names, rows[firsts].T, strict=True)), np.bincount(places, weights)
    if (totals == 1).all():
        return merged, options | {"weights": None}
    return merged | {name: totals}, options | {"weights": name}


def _unused(name: str, columns: Mapping[str, Any]) -> str:
    return _unused(f"{name}_", columns) if name in columns else name


def _numbers(values: Any, name: str) -> Any:
    return column_or_1d(check_array(values, ensure_2d=False, dtype=np.float64, input_name=name), warn=True)
