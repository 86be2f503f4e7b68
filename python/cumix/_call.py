"""One long call into the library: what it borrows, its progress, and exceptions that arise while it runs."""

import signal
import threading
from collections.abc import Callable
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
        self._error: BaseException | None = None

    def __enter__(self) -> "Call":
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        # The callbacks refer to this object, so without this the data would wait for the cycle collector.
        self._kept.clear()
        self._error = None
        if self._bar:
            self._bar.close()

    def keep(self, *values: object) -> None:
        self._kept.extend(values)

    def guarded(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def run(*arguments: object) -> Any:
            try:
                result = function(*arguments)
            except BaseException as error:
                self._error = self._error or error
            return _ABANDON if self._error else result

        return run

    def watch(self, settings: Handle) -> None:
        def listen(_context: object, stage: bytes, fraction: float) -> int:
            answer = self._listener(stage.decode(), fraction) if self._listener else None
            return _GO_ON if answer is None or answer else _STOP

        listener = Listener(self.guarded(listen))
        self.keep(listener)
        check(lib.cumix_settings_set_progress(settings, listener, None))

    def make(self, free: Any, function: Callable[..., int], *arguments: object) -> Handle:
        """Runs a function whose last argument receives a handle."""
        handle = Handle(free)
        previous = signal.getsignal(signal.SIGINT)
        holds = callable(previous) and threading.current_thread() is threading.main_thread()
        if holds and callable(previous):
            signal.signal(signal.SIGINT, self.guarded(previous))
        try:
            status = function(*arguments, byref(handle))
        finally:
            if holds:
                signal.signal(signal.SIGINT, previous)
        if self._error:
            raise self._error
        check(status)
        return handle
