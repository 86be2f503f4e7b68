"""The functions that make a Fit."""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from ._call import Call, Progress
from ._data import Data, data_handle
from ._errors import InputError, warn
from ._fit import Fit, as_list
from ._library import check, encoded, lib, text_from, text_list
from ._settings import known_settings, settings_handle, stream_address
from ._tables import Frame, frame_from_records, frame_library


def fit(
    data: Data,
    formula: str | Sequence[str],
    *,
    validation: Data = None,
    progress: Progress = None,
    stream: object = None,
    **options: Any,
) -> Fit:
    """Fits a mixture by maximum likelihood.

    data: a pandas or Polars frame, an Arrow table, a dict of arrays on the host or a GPU, or the paths of data files.
    formula: such as "y ~ x", or a list of them for several responses.
    options: those of `cumix fit` with underscores, such as k=3 or k=(2, 5), family="poisson", params=["sigma ~ x"],
        gate="~ w", inflate=0, group="id" and device="cuda". cumix.options() lists them all.
    validation: other rows, for early stopping in mini-batch training.
    progress: False for no bar; or a function of the stage and its fraction, which may return False to stop and keep the
        best fit so far.
    stream: the CUDA stream to work on.

    Raises ValueError for bad input, and its subclass NoFitError if the model has no valid maximum.
    """
    address = stream_address(stream)
    with Call(progress) as call, ExitStack() as stack:
        if isinstance(start := options.get("start_model"), Fit):
            import tempfile

            options["start_model"] = Path(stack.enter_context(tempfile.TemporaryDirectory()), "start_model")
            start.save(options["start_model"])
        settings = settings_handle("fit", formula, options, address)
        call.watch(settings)
        if validation is not None:
            check(lib.cumix_settings_set_validation(settings, data_handle(validation, call, address)))
        try:
            handle = call.make(lib.cumix_model_free, lib.cumix_fit, data_handle(data, call, address), settings)
        except InputError as error:
            if isinstance(start, Fit):
                error.args = (str(error).replace(f" {options['start_model']}", ""),)
            raise
    result = Fit(handle, frame_library(data))
    warn(result.warnings)
    return result


def zero_inflated(data: Data, formula: str, *, family: str = "poisson", k: Any = 1, **options: Any) -> Fit:
    """`fit` with a point mass at 0. `gate` is the predictor of its log odds against the first component."""
    return fit(data, formula, family=family, k=k, inflate=0, **options)


def one_inflated(data: Data, formula: str, *, family: str = "beta", k: Any = 1, **options: Any) -> Fit:
    """`fit` with a point mass at 1. `gate` is the predictor of its log odds against the first component."""
    return fit(data, formula, family=family, k=k, inflate=1, **options)


def zero_one_inflated(data: Data, formula: str, *, family: str = "beta", k: Any = 1, **options: Any) -> Fit:
    """`fit` with point masses at 0 and 1. `gate` is the predictor of their log odds against the first component."""
    return fit(data, formula, family=family, k=k, inflate=(0, 1), **options)


def define(
    formula: str | Sequence[str], values: Mapping[str, float] | Sequence[str], data: Data = None, **options: Any
) -> Fit:
    """A model with given coefficients on the link scale, as {"mu[1]:x": 2}; the others are 0.

    Terms that learn from data, such as factors, need the covariates.
    """
    if isinstance(values, Mapping):
        values = [f"{label} = {float(value)!r}" for label, value in values.items()]
    texts = as_list(values)
    with Call() as call:
        covariates = None if data is None else data_handle(data, call)
        arguments = covariates, settings_handle("define", formula, options), text_list(texts), len(texts)
        return Fit(call.make(lib.cumix_model_free, lib.cumix_define, *arguments), frame_library(data))


def load(path: str | os.PathLike[str]) -> Fit:
    """Reads a model that any interface of cumix has saved."""
    return Fit(Call().make(lib.cumix_model_free, lib.cumix_model_load, encoded(path)))


def devices() -> Frame:
    """The CPU and each GPU, or why there is none."""
    return frame_from_records("pandas", json.loads(text_from(lib.cumix_devices)))


def options() -> Frame:
    """Every keyword option, with its help and the calls that take it."""
    records = [
        {"name": name, "help": entry["help"], "calls": ", ".join(entry["calls"])}
        for name, entry in known_settings().items()
    ]
    return frame_from_records("pandas", records)
