"""The log-likelihood as a function of the coefficients."""

from collections.abc import Sequence
from ctypes import byref, c_double
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arrays import writable_view
from ._call import Call, Progress
from ._data import Data, data_handle
from ._errors import InputError
from ._fit import Fit
from ._library import check, lib, texts_from
from ._settings import settings_handle, stream_address
from ._tables import frame_library


def _vector(theta: ArrayLike) -> NDArray[np.float64]:
    values = np.asarray(theta, np.float64, order="C")
    if values.ndim != 1:
        raise InputError(f"theta has {values.ndim} dimensions, but must be a vector")
    return values


class Objective:
    """The total log-likelihood of a model on data, with all constants and no penalty, for an optimiser or a sampler.

    Theta holds the coefficients as a fit lists them: on the link scale, in the data's own units. The arguments are
    those of `fit` that describe the model, and `device`, `threads` and `precision`. It copies the rows.
    """

    def __init__(
        self,
        data: Data,
        formula: str | Sequence[str],
        *,
        progress: Progress = None,
        stream: object = None,
        **options: Any,
    ) -> None:
        self._stream = stream
        self._library = frame_library(data)
        address = stream_address(stream)
        settings = settings_handle("objective", formula, options, address)
        with Call(progress) as call:
            call.watch(settings)
            source = data_handle(data, call, address)
            self._handle = call.make(lib.cumix_objective_free, lib.cumix_objective_new, source, settings)
        self.size: int = lib.cumix_objective_size(self._handle)
        self.components: int = lib.cumix_objective_components(self._handle)
        self.n: int = lib.cumix_objective_rows(self._handle)
        """How many rows are used: those with no missing value, and no weight of 0."""
        self.device: str = lib.cumix_objective_device(self._handle).decode()

    def __repr__(self) -> str:
        return f"<cumix.Objective of {self.size} coefficients, n={self.n}, on {self.device}>"

    @cached_property
    def names(self) -> list[str]:
        """Of the coefficients, such as "mu[1]:x"."""
        return texts_from(lib.cumix_objective_name, self._handle)

    @cached_property
    def response_names(self) -> list[str]:
        """The columns of the continuous responses."""
        return texts_from(lib.cumix_objective_response_name, self._handle)

    @property
    def rows(self) -> NDArray[np.int64]:
        """Where each row that is used is in the data, from 0."""
        numbers = np.empty(self.n, np.int64)
        check(lib.cumix_objective_row_numbers(self._handle, numbers.ctypes.data))
        return numbers

    def value(self, theta: ArrayLike) -> float:
        """Minus infinity where theta makes a row impossible or a density overflow."""
        return self._evaluate(_vector(theta), None)

    def value_and_gradient(self, theta: ArrayLike) -> tuple[float, NDArray[np.float64]]:
        gradient = np.empty(self.size)
        return self._evaluate(_vector(theta), gradient.ctypes.data), gradient

    def log_densities(self, theta: ArrayLike, out: Any = None) -> Any:
        """Of each row that is used, on its own and without its weight. `out` may be an array on the objective's GPU."""
        return self._write(lib.cumix_objective_log_densities, theta, np.empty(self.n) if out is None else out)

    def posteriors(self, theta: ArrayLike, out: Any = None) -> Any:
        """A row for each that is used, and a column for each component. `out` is as for log_densities."""
        out = np.empty((self.n, self.components)) if out is None else out
        return self._write(lib.cumix_objective_posteriors, theta, out)

    def clusters(self, theta: ArrayLike, out: Any = None) -> Any:
        """The most probable component of each row that is used, from 1. `out` is as for log_densities."""
        return self._write(lib.cumix_objective_clusters, theta, np.empty(self.n) if out is None else out)

    def response_gradient(self, theta: ArrayLike, out: Any = None) -> Any:
        """The derivatives of the value by the response: a column for each of `response_names`."""
        out = np.empty((self.n, len(self.response_names))) if out is None else out
        return self._write(lib.cumix_objective_response_gradient, theta, out)

    def start(self, seed: int = 1) -> NDArray[np.float64]:
        """A rough theta to climb from. For vectors it comes from k-means on a subsample."""
        theta = np.empty(self.size)
        check(lib.cumix_objective_start(self._handle, seed, theta.ctypes.data, theta.size))
        return theta

    def em_step(self, theta: ArrayLike, ridge: float = 0) -> tuple[float, NDArray[np.float64]]:
        """The value at theta, and where one step of EM leads. `ridge` is added to each variance of mvnormal or mvt."""
        moved, value = _vector(theta).copy(), c_double()
        check(lib.cumix_objective_em_step(self._handle, moved.ctypes.data, moved.size, ridge, byref(value)))
        return value.value, moved

    def model(self, theta: ArrayLike) -> Fit:
        """The model with these coefficients, to predict from or to save."""
        values = _vector(theta)
        arguments = self._handle, values.ctypes.data, values.size
        return Fit(Call().make(lib.cumix_model_free, lib.cumix_objective_model, *arguments), self._library)

    def _evaluate(self, theta: NDArray[np.float64], gradient: int | None) -> float:
        value = c_double()
        check(lib.cumix_objective_evaluate(self._handle, theta.ctypes.data, theta.size, byref(value), gradient))
        return value.value

    def _write(self, function: Any, theta: ArrayLike, out: Any) -> Any:
        values = _vector(theta)
        view = writable_view("out", out, stream_address(self._stream))
        check(function(self._handle, values.ctypes.data, values.size, byref(view.array)))
        return out
