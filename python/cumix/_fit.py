"""A fitted model."""

import html
import json
import os
from collections.abc import Sequence
from ctypes import byref, c_double, c_int32
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._arrays import library_of
from ._call import Call, Progress
from ._data import Data, data_handle
from ._errors import InputError
from ._library import Handle, check, encoded, lib, text_from, text_list
from ._settings import settings_handle, stream_address
from ._tables import Frame, frame_from_records, frame_from_table, frame_library


class WaldTest(NamedTuple):
    statistic: float
    df: int
    p_value: float


class Text(str):
    """Text that a prompt or a notebook shows as it is."""

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return f'<pre style="white-space: pre; overflow-x: auto">{html.escape(self)}</pre>'


def as_list(texts: str | Sequence[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else [str(text) for text in texts]


class Fit:
    """A fitted model. It holds none of the data and never changes, so threads may share it.

    Every field of the JSON summary is an attribute. Lists of records, such as `coefficients` and `selection`, are data
    frames.
    """

    n: int
    k: int
    df: float
    loglik: float
    aic: float
    bic: float
    icl: float
    converged: bool
    device: str
    mixing_weights: NDArray[np.float64]
    cluster_sizes: NDArray[np.float64]
    warnings: list[str]
    coefficients: Frame

    def __init__(self, handle: Handle, library: str = "pandas") -> None:
        """Use cumix.fit, cumix.load or cumix.define."""
        self._handle = handle
        self._library = library

    @cached_property
    def _fields(self) -> dict[str, Any]:
        return self.to_dict()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._fields:
            raise AttributeError(f"a Fit has no attribute {name!r}")
        value = self._fields[name]
        if Fit.__annotations__.get(name) is float:
            return float("nan") if value is None else float(value)
        if not isinstance(value, list) or name == "warnings":
            return json.loads(json.dumps(value))
        if value and not isinstance(value[0], dict):
            return np.array(value, float)
        return frame_from_records(self._library, value)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._fields]

    def to_dict(self) -> dict[str, Any]:
        """What `cumix fit --json` prints."""
        fields: dict[str, Any] = json.loads(text_from(lib.cumix_model_summary_json, self._handle))
        return fields

    @property
    def description(self) -> dict[str, Any]:
        """The formulas, families and other parts of the model that was asked for."""
        fields: dict[str, Any] = json.loads(text_from(lib.cumix_model_description_json, self._handle))
        return fields

    def summary(self) -> str:
        """As the command prints it."""
        return Text(text_from(lib.cumix_model_summary, self._handle))

    def __str__(self) -> str:
        return str(self.summary())

    def __repr__(self) -> str:
        formulas = ", ".join(repr(response["formula"]) for response in self.description["responses"])
        return f"<cumix.Fit {formulas}, k={self.k}, n={self.n}, loglik={self.loglik:.3f}>"

    def _repr_html_(self) -> str:
        return Text(self.summary())._repr_html_()

    def predict(
        self,
        data: Data,
        what: str | Sequence[str] = "mean",
        *,
        progress: Progress = None,
        stream: object = None,
        **options: Any,
    ) -> Frame:
        """A row for each of the data's, with the same index in pandas.

        `what` takes mean, sd, mode, quantile:0.05, interval:0.9, gate, parameters, component_mean and component_sd; and
        with the response in the data, log_density, group_log_density, cdf, crps, residual, posterior and cluster. The
        options are `device`, `threads` and `seed`.
        """
        address = stream_address(stream)
        settings = settings_handle("predict", [], options, address)
        with Call(progress) as call:
            call.watch(settings)
            arguments = data_handle(data, call, address), encoded(",".join(as_list(what))), settings
            table = call.make(lib.cumix_table_free, lib.cumix_model_predict, self._handle, *arguments)
        has_index = library_of(data) == "pandas" and len(data) == lib.cumix_table_rows(table)
        return frame_from_table(frame_library(data), table, data.index if has_index else None)

    def simulate(
        self,
        data: Data = None,
        n: int | None = None,
        *,
        progress: Progress = None,
        stream: object = None,
        **options: Any,
    ) -> Frame:
        """Draws responses for each row of the covariates, or for `n` rows, reusing them in turn."""
        if n is not None and not (0 < n < 2**63 and n == int(n)):
            raise InputError(f"n is {n}, but must be a whole number from 1 up")
        return self._from_covariates(lib.cumix_model_simulate, data, progress, stream, options, int(n or 0))

    def divergences(
        self, data: Data = None, *, progress: Progress = None, stream: object = None, **options: Any
    ) -> Frame:
        """A row for each component: its entropy, and as kl[j] its Kullback-Leibler divergence to component j.

        If the components have covariates, these are means over the rows of `data`.
        """
        return self._from_covariates(lib.cumix_model_divergences, data, progress, stream, options)

    def _from_covariates(
        self, function: Any, data: Data, progress: Progress, stream: object, options: dict[str, Any], *more: int
    ) -> Frame:
        address = stream_address(stream)
        settings = settings_handle("predict", [], options, address)
        with Call(progress) as call:
            call.watch(settings)
            arguments = None if data is None else data_handle(data, call, address), *more, settings
            table = call.make(lib.cumix_table_free, function, self._handle, *arguments)
        return frame_from_table(self._library if data is None else frame_library(data), table)

    def covariance(self) -> Frame:
        """Of the coefficients. Their labels are the index in pandas, and else the column `coefficient`."""
        frame = self._table(lib.cumix_model_covariance)
        return frame.astype({"coefficient": str}).set_index("coefficient") if self._library == "pandas" else frame

    def effects(self) -> Frame:
        """The smooths and random effects, with bands."""
        return self._table(lib.cumix_model_effects)

    def _table(self, function: Any) -> Frame:
        return frame_from_table(self._library, Call().make(lib.cumix_table_free, function, self._handle))

    def test(self, hypotheses: str | Sequence[str]) -> WaldTest:
        """The Wald test that linear equations in the coefficients' labels all hold, such as "mu[1]:x = mu[2]:x"."""
        texts = as_list(hypotheses)
        statistic, df, p_value = c_double(), c_int32(), c_double()
        outputs = byref(statistic), byref(df), byref(p_value)
        check(lib.cumix_model_test(self._handle, text_list(texts), len(texts), *outputs))
        return WaldTest(statistic.value, df.value, p_value.value)

    def figures(
        self, data: Data = None, along: str | Sequence[str] = (), *, progress: Progress = None, **options: Any
    ) -> dict[str, Any]:
        """What `plot` and `report` draw, as lists of numbers: the `figures`, and `notes` on them."""
        with Call(progress) as call:
            text = text_from(lib.cumix_model_figures_json, *self._figure_arguments(call, data, along, options))
        fields: dict[str, Any] = json.loads(text)
        return fields

    def plot(
        self, data: Data = None, along: str | Sequence[str] = (), *, only: str | Sequence[str] = (), **options: Any
    ) -> Any:
        """A Matplotlib figure of the estimates and, given data with the responses, of the rows and the fit to them.

        `along` names the covariates to draw curves along, and `only` the kinds of panel to keep, such as "data".
        """
        from ._plot import plot

        made = self.figures(data, along, **options)
        kinds = list(dict.fromkeys(figure["kind"] for figure in made["figures"]))
        wanted = as_list(only) or kinds
        if absent := [kind for kind in wanted if kind not in kinds]:
            raise InputError(f"there is no figure of the kind {absent[0]!r}; there are {', '.join(kinds)}")
        return plot([figure for figure in made["figures"] if figure["kind"] in wanted], made["notes"])

    def report(
        self,
        path: str | os.PathLike[str],
        data: Data = None,
        along: str | Sequence[str] = (),
        *,
        progress: Progress = None,
        **options: Any,
    ) -> None:
        """Writes the figures and the summary as one HTML page that needs no other file."""
        with Call(progress) as call:
            check(lib.cumix_model_report(*self._figure_arguments(call, data, along, options), encoded(path)))

    def _figure_arguments(
        self, call: Call, data: Data, along: str | Sequence[str], options: dict[str, Any]
    ) -> tuple[object, ...]:
        address = stream_address(options.pop("stream", None))
        settings = settings_handle("predict", [], options, address)
        call.watch(settings)
        names = as_list(along)
        rows = None if data is None else data_handle(data, call, address)
        return self._handle, rows, text_list(names), len(names), settings

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the file that the command and the other interfaces read too."""
        check(lib.cumix_model_save(self._handle, encoded(path)))

    def __getstate__(self) -> tuple[str, str]:
        return text_from(lib.cumix_model_serialise, self._handle), self._library

    def __setstate__(self, state: tuple[str, str]) -> None:
        self._handle = Call().make(lib.cumix_model_free, lib.cumix_model_deserialise, encoded(state[0]))
        self._library = state[1]
