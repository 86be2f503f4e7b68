"""What cumix raises."""

import sys
import warnings
from collections.abc import Iterable
from pathlib import Path


class InputError(ValueError):
    """The data, a formula, an option or a model file is at fault."""


class NoFitError(ValueError):
    """The input is well formed, but the model has no valid maximum on it."""


class DeviceError(RuntimeError):
    """CUDA failed, or the GPU's memory ran out."""


class Cancelled(RuntimeError):
    """The progress callback stopped a call that had no result to keep."""


class CumixWarning(UserWarning):
    """A result needs a second look."""


# By the status of the C interface.
ERRORS: dict[int, type[Exception]] = {
    1: OSError,
    2: InputError,
    3: NoFitError,
    4: DeviceError,
    5: MemoryError,
    6: Cancelled,
}


def warn(messages: Iterable[str]) -> None:
    """Each warning points at the caller's own line."""
    for message in messages:
        level, frame = 1, sys._getframe()
        while frame.f_back and Path(frame.f_code.co_filename).parent == Path(__file__).parent:
            level, frame = level + 1, frame.f_back
        warnings.warn(message, CumixWarning, stacklevel=level)
