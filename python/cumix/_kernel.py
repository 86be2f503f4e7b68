"""The mixture's log density on predictors that the caller has computed."""

from collections.abc import Sequence
from ctypes import byref
from typing import Any

from ._arrays import empty_beside, library_of, view_of
from ._call import Call
from ._library import check, lib, texts_from
from ._settings import settings_handle, stream_address


class MixtureKernel:
    """The log density of a mixture whose predictors are the outputs of your own network.

    The options are `k`, `family`, `links`, `inflate` and `threads`. With several `responses`, `family` and `links` are
    as for several formulas in `fit`.

    Predictors have a row for each observation and a column for each of `names`, on the link scale. `y` has a column for
    each response, or the successes and the failures for a family that has trials. Both are on the host, or on one GPU,
    and the results are there too. Predictors of float32 are worked on in single precision.
    """

    def __init__(self, *, responses: int = 1, stream: object = None, **options: Any) -> None:
        self._stream = stream
        self._options = {"responses": responses, **options}
        settings = settings_handle("kernel", [""] * responses, options, stream_address(stream))
        self._handle = Call().make(lib.cumix_kernel_free, lib.cumix_kernel_new, settings)
        self.names: list[str] = texts_from(lib.cumix_kernel_name, self._handle)
        """Each component's parameters, and then a logit for every component."""
        self.size: int = len(self.names)
        self.components: int = lib.cumix_kernel_components(self._handle)

    def __repr__(self) -> str:
        return f"<cumix.MixtureKernel of {self.components} components and {self.size} predictors>"

    def __getstate__(self) -> dict[str, Any]:
        """Without the stream."""
        return self._options

    def __setstate__(self, options: dict[str, Any]) -> None:
        MixtureKernel.__init__(self, **options)

    def log_density(self, predictors: Any, y: Any) -> Any:
        """Of each row. PyTorch can differentiate it once, by the predictors."""
        if library_of(predictors) == "torch" and predictors.requires_grad:
            from ._torch import LogDensity

            return LogDensity.apply(predictors, y, self)
        return self._evaluate(predictors, y, [(), None, None])[0]

    def value_and_gradient(self, predictors: Any, y: Any) -> tuple[Any, Any]:
        """Each row's log density, and its derivative by each of that row's predictors."""
        log_density, gradient, _ = self._evaluate(predictors, y, [(), (self.size,), None])
        return log_density, gradient

    def posteriors(self, predictors: Any, y: Any) -> Any:
        """A column for each component."""
        return self._evaluate(predictors, y, [None, None, (self.components,)])[2]

    def _evaluate(self, predictors: Any, y: Any, widths: Sequence[tuple[int, ...] | None]) -> list[Any]:
        stream = stream_address(self._stream)
        given = view_of("the array of predictors", predictors, stream)
        responses = view_of("the array of responses", y, stream)
        shapes = [None if width is None else (given.array.rows, *width) for width in widths]
        results = [None if shape is None else empty_beside(predictors, given, shape) for shape in shapes]
        views = [given, responses, *(None if out is None else view_of("a result", out, stream) for out in results)]
        check(lib.cumix_kernel_evaluate(self._handle, *(byref(view.array) if view else None for view in views)))
        return results
