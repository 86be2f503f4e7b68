"""Fails if an #include goes against the order of the folders in docs/architecture.md.

A file may include from its own folder, and from those that the table names before it.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

ROOT = Path(__file__).resolve().parents[1]
TABLE = "docs/architecture.md"
TREES = ("include", "kernels", "host", "modules")
SUFFIXES = {".c", ".h", ".cpp", ".hpp", ".cu", ".cuh"}
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')

# Paths that start with the first pattern may include those that match the second.
EXCEPTIONS = (
    # It instantiates the engines' loops in the caller's code.
    (r"include/cumix/extension\.hpp", r"kernels/.*"),
    # The engine boundary shares its folder with a few headers that are below everything.
    (r"kernels/", r"kernels/(portable|parallel|network)\.hpp"),
    # These extend the engine boundary, or implement it.
    (r"kernels/extension/", r"kernels/family_table\.hpp"),
    (r"kernels/training/", r"kernels/engine\.hpp"),
    (r"kernels/cluster/spread_", r"kernels/(\w+|training/\w+|cpu/lowest)\.hpp"),
    # It fills each family's table with the functions of both engines.
    (r"kernels/families/builtin\.cpp", r"kernels/(cpu/dispatch|cuda/backend)\.hpp"),
)


def folder_order() -> list[str]:
    cells = re.findall(r"^\| (`.*?) \|", (ROOT / TABLE).read_text(encoding="utf-8"), re.MULTILINE)
    return [folder for cell in cells for folder in re.findall(r"`([\w/]+)/`", cell)]


def folder_of(path: str) -> str:
    return str(PurePosixPath(path).parent)


def included(source: Path) -> Iterator[tuple[int, str]]:
    """The line and the path from the root of each header of the project that the file includes."""
    for number, line in enumerate(source.read_text(encoding="utf-8").splitlines(), 1):
        if match := INCLUDE.match(line):
            places = (base / match[1] for base in (source.parent, ROOT, ROOT / "include"))
            header = next((place.resolve() for place in places if place.is_file()), None)
            if header is not None and header.is_relative_to(ROOT):
                yield number, header.relative_to(ROOT).as_posix()


def faults(source: Path, order: list[str]) -> Iterator[str]:
    path = source.relative_to(ROOT).as_posix()
    folder = folder_of(path)
    if folder not in order:
        yield f"{path}: {folder}/ is not in the table of {TABLE}; add it there"
        return
    allowed = order[: order.index(folder) + 1]
    for number, header in included(source):
        excepted = any(re.match(start, path) and re.fullmatch(target, header) for start, target in EXCEPTIONS)
        if folder_of(header) not in allowed and not excepted:
            yield f"{path}:{number}: includes {header}, whose folder does not come before {folder}/ in {TABLE}"


def main() -> int:
    order = folder_order()
    sources = sorted(path for tree in TREES for path in (ROOT / tree).rglob("*") if path.suffix in SUFFIXES)
    found = [fault for source in sources for fault in faults(source, order)]
    for fault in found:
        print(fault)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
