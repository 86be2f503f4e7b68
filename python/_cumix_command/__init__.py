"""Starts the native command. It stands outside the package, whose import of NumPy would delay every start."""

import importlib.util
import os
import signal
import sys
from pathlib import Path


def main() -> None:
    package = importlib.util.find_spec("cumix")
    folders = (package.submodule_search_locations if package else None) or []
    for program in filter(Path.is_file, (Path(folder, "cumix") for folder in folders)):
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        os.execv(program, ["cumix", *sys.argv[1:]])
    sys.exit("cumix: the package lacks its native command; reinstall it")
