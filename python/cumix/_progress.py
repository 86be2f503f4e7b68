"""The progress bar."""

import html
import sys
import time
from typing import Any


class ProgressBar:
    """Appears on a terminal or in a notebook, or anywhere if forced, once the work is long enough to wait for."""

    def __init__(self, forced: bool) -> None:
        self._in_notebook = "ipykernel" in sys.modules and hasattr(self._shell(), "kernel")
        self._wanted = sys.stderr is not None and (forced or self._in_notebook or sys.stderr.isatty())
        self._due = time.monotonic() + (0 if forced else 0.3)
        self._width = 0
        self._display: Any = None

    @staticmethod
    def _shell() -> object:
        return sys.modules["IPython"].get_ipython()

    def __call__(self, stage: str, fraction: float) -> None:
        if not self._wanted or time.monotonic() < self._due:
            return
        self._due = time.monotonic() + 0.1
        if self._in_notebook:
            self._show_html(f'<progress value="{fraction:.3f}"></progress> {html.escape(stage)}')
        else:
            self._show_line(f"[{'#' * int(30 * fraction):.<30}] {stage}")

    def close(self) -> None:
        if self._display:
            self._show_html("")
        elif self._width:
            self._show_line("")

    def _show_html(self, markup: str) -> None:
        if self._display:
            self._display.update({"text/html": markup}, raw=True)
        else:
            self._display = sys.modules["IPython"].display.display({"text/html": markup}, raw=True, display_id=True)

    def _show_line(self, line: str) -> None:
        self._width = max(self._width, len(line))
        print(f"\r{line:<{self._width}}\r", end="", file=sys.stderr, flush=True)
