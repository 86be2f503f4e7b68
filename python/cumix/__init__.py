"""Finite mixtures of regressions and experts, on the CPU and NVIDIA GPUs.

>>> fit = cumix.fit(data, "y ~ x", k=3, params=["sigma ~ x"], gate="~ w")
>>> fit.predict(new, what=["mean", "quantile:0.95"])
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ._errors import Cancelled, CumixWarning, DeviceError, InputError, NoFitError
from ._fit import Fit, WaldTest
from ._fitting import define, devices, fit, load, one_inflated, options, zero_inflated, zero_one_inflated
from ._kernel import MixtureKernel
from ._library import lib as _lib
from ._objective import Objective

if TYPE_CHECKING:
    from ._gaussian import GaussianMixture as GaussianMixture
    from ._sklearn import MixtureClassifier as MixtureClassifier
    from ._sklearn import MixtureRegressor as MixtureRegressor

__version__: str = _lib.cumix_version().decode()

__all__ = [
    "Cancelled",
    "CumixWarning",
    "DeviceError",
    "Fit",
    "InputError",
    "MixtureKernel",
    "NoFitError",
    "Objective",
    "WaldTest",
    "define",
    "devices",
    "fit",
    "load",
    "one_inflated",
    "options",
    "zero_inflated",
    "zero_one_inflated",
]

# Tracebacks and pickles then have the public names.
for _name in __all__:
    globals()[_name].__module__ = __name__

_ESTIMATORS = {"GaussianMixture": "._gaussian", "MixtureClassifier": "._sklearn", "MixtureRegressor": "._sklearn"}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> type:
        """scikit-learn is optional, and takes a second to import."""
        if name not in _ESTIMATORS:
            raise AttributeError(f"module 'cumix' has no attribute {name!r}")
        return getattr(import_module(_ESTIMATORS[name], __name__), name)
