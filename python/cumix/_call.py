"""One long call into the library: what it borrows, its progress, and exceptions that arise while it runs."""

from collections.abc import Callable, Generator
from ctypes import byref
from types import TracebackType
from typing import Any, TypeAlias

from ._library import Handle, Listener, check, lib
from ._progress import ProgressBar

Progress: TypeAlias = bool | Callable[[str, float], bool | None] | None
"""None shows a bar on a terminal or in a notebook. A function gets the stage and its fraction; False from it stops."""

_GO_ON, _STOP, _ABANDON = range(3)


class Call:
    """Python runs signal handlers only within its own code, which here is the callbacks, and ctypes swallows what
    leaves one. So exceptions are held, the library is told to give up, and they are raised once it has."""

    def __init__(self, progress: Progress = False) -> None:
        if not (progress is None or isinstance(progress, bool) or callable(progress)):
            raise TypeError("progress must be True, False, None or a function of the stage and the fraction")
        self._bar = ProgressBar(forced=progress is True) if progress in (None, True) else None
        self._listener = progress if callable(progress) else self._bar
        self._kept: list[object] = []
        self._servers: list[Generator[int, Any, None]] = []
        self._error: BaseException | None = None

    def __enter__(self) -> "Call":
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        # The callbacks refer to this object, so without this the data would wait for the cycle collector.
        self._kept.clear()
        for server in self._servers:
            server.close()
        self._error = None
        if self._bar:
            self._bar.close()

    def keep(self, *values: object) -> None:
        self._kept.extend(values)

    def guarded(self, function: Callable[[Any], int]) -> Callable[[Any], int]:
        """A handler may run on entry to a function, before any `try`. A generator is entered within its own."""

        def serve() -> Generator[int, Any, None]:
            answer = _GO_ON
            try:
                while True:
                    answer = function((yield answer))
            except GeneratorExit:
                return
            except BaseException as error:
                self._error = error
            while True:
                yield _ABANDON

        server = serve()
        next(server)
        self._servers.append(server)
        return server.send

    def watch(self, settings: Handle) -> None:
        def listen(report: Any) -> int:
            answer = self._listener(report[0].stage.decode(), report[0].fraction) if self._listener else None
            return _GO_ON if answer is None or answer else _STOP

        listener = Listener(self.guarded(listen))
        self.keep(listener)
        check(lib.cumix_settings_set_progress(settings, listener, None))

    def make(self, free: Any, function: Callable[..., int], *arguments: object) -> Handle:
        """Runs a function whose last argument receives a handle."""
        handle = Handle(free)
        status = function(*arguments, byref(handle))
        if self._error:
            raise self._error
        check(status)
        return handle
