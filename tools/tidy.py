"""Runs clang-tidy on every source file of a build, once each, and remembers which passed.

A file passes again without a run while it, all that it includes, its flags, the checks and clang-tidy are unchanged.
"""

import argparse
import hashlib
import json
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TIDY = "clang-tidy-22"


@cache
def digest(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


@cache
def own_headers(compiler: str) -> str:
    """Where the compiler keeps those of its sanitizers."""
    return subprocess.check_output([compiler, "-print-file-name=include"], text=True).strip()


def fingerprint(entry: dict[str, str], tool: bytes) -> str:
    words = shlex.split(entry["command"])
    del words[words.index("-o") : words.index("-o") + 2]
    rule = subprocess.run([*words, "-M"], cwd=entry["directory"], capture_output=True, text=True, check=False).stdout
    headers = shlex.split(rule.replace("\\\n", " "))[1:] or [entry["file"]]
    parts = [tool, entry["command"].encode(), *(digest(Path(entry["directory"], name)) for name in headers)]
    return hashlib.sha256(b"".join(parts)).hexdigest()


def check(entry: dict[str, str], database: str, passed: Path, tool: bytes) -> bool:
    stamp = passed / fingerprint(entry, tool)
    if stamp.exists():
        return True
    # The build's own compiler reports warnings, and has flags that clang does not know.
    headers = f"--extra-arg=-idirafter{own_headers(shlex.split(entry['command'])[0])}"
    command = [TIDY, "--quiet", "-p", database, "--extra-arg=-w", headers, entry["file"]]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode == 0:
        stamp.touch()
    else:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    build = options.build.resolve()
    entries: dict[str, dict[str, str]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        if not Path(entry["file"]).is_relative_to(build):
            entries.setdefault(entry["file"], entry)
    passed = build / "tidy-passed"
    passed.mkdir(exist_ok=True)
    tool = subprocess.run([TIDY, "--version"], capture_output=True, check=True).stdout
    tool += digest(ROOT / ".clang-tidy")
    with tempfile.TemporaryDirectory() as database, ThreadPoolExecutor(options.jobs) as pool:
        Path(database, "compile_commands.json").write_text(json.dumps(list(entries.values())))
        outcomes = list(pool.map(lambda entry: check(entry, database, passed, tool), entries.values()))
    print(f"clang-tidy: {sum(outcomes)} of {len(outcomes)} files are clean")
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
