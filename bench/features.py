"""Times every feature through C++, Python and the command, beside its fastest peer, and sorts them by gap.

C++ and Python start from columns in memory, as the peers do. The command is a whole process, from CSV to its output.
Fits have default settings, and so many starts and standard errors, where a peer makes one start. A peer is stopped once
it has taken 2.5 times as long as cumix, and 3 s. `passes` is the time over that of one gradient of the same model,
as Python calls it.
"""

import argparse
import contextlib
import math
import re
import sys
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from feature_cases import GROUPS, Case, Peer
from feature_data import Files, draw
from stopwatch import Timing, r_command, rounded, time_call, time_command, time_process

import cumix

HERE = Path(__file__).resolve().parent
SLOW_SECONDS = 5  # Past this an interface adds nothing that could be seen, so only C++ is timed.
INTERFACES = ["cpp", "python", "command"]
HEADER = (
    "| feature | rows | C++, ms | Python, ms | command, ms | passes | peer | ms | ratio | log-likelihood gained |\n"
    + "|---" * 10
    + "|"
)


@dataclass(frozen=True)
class Result:
    name: str
    rows: int
    ours: dict[str, Timing]
    passes: float
    peer: tuple[str, Timing] | None

    @property
    def ratio(self) -> float:
        return self.peer[1].seconds / self.ours["cpp"].seconds if self.peer else math.nan

    @property
    def gain(self) -> float:
        return self.ours["cpp"].loglik - self.peer[1].loglik if self.peer else math.nan

    def __str__(self) -> str:
        cells = [self.name, f"{self.rows:,}", *(str(self.ours.get(name, "")) for name in INTERFACES)]
        cells.append(rounded(self.passes) if self.passes > 0 else "")
        name, theirs = self.peer or ("", None)
        ratio = ">" * (not theirs.finished) + rounded(self.ratio) if theirs and self.ratio > 0 else ""
        cells += [name, str(theirs or ""), ratio, "" if math.isnan(self.gain) else f"{self.gain:+.2f}"]
        return "| " + " | ".join(cells) + " |"


class Runner:
    """One case at one size."""

    def __init__(self, case: Case, files: Files, build: Path) -> None:
        self.case, self.files, self.build = case, files, build
        self.model = files.csv.with_name("model.json")
        self.options: dict[str, Any] = dict(case.settings)
        self.formula = self.options.pop("formula")
        if case.work in ("predict", "simulate", "report"):
            few = {name: values[:5000] for name, values in files.columns.items()}
            cumix.fit(few, self.formula, progress=False, **self.options).save(self.model)

    def cpp(self, limit: float) -> Timing:
        files, case = self.files, self.case
        words = [case.work, case.argument, files.binary, files.csv, self.model, files.names]
        settings = [word for pair in case.settings.items() for word in pair]
        return time_process([self.build / "bench/feature_bench", *words, *settings], limit)

    def python(self) -> Timing:
        data, work = self.files.columns, self.case.work
        model = cumix.load(self.model) if self.model.exists() else None
        calls: dict[str, Callable[[], object]] = {
            "fit": lambda: cumix.fit(data, self.formula, progress=False, **self.options).loglik,
            "read": partial(cumix.define, self.formula, {}, self.files.csv, **self.options),
            "design": partial(cumix.Objective, data, self.formula, **self.options),
        }
        if model:
            calls["predict"] = partial(model.predict, data, self.case.argument, progress=False)
            calls["simulate"] = partial(model.simulate, data, progress=False)
            calls["report"] = partial(model.report, self.model.with_name("page.html"), data, progress=False)
        return time_call(calls[work])

    def command(self) -> Timing:
        """Reading and design building are those of `cumix define`."""
        case, csv = self.case, self.files.csv
        settings = [f"--{name.replace('_', '-')}={value}" for name, value in case.settings.items() if name != "k"]
        settings += ["-k", case.settings["k"]]
        words: dict[str, list[object]] = {
            "fit": ["fit", csv, *settings, "--json"],
            "predict": ["predict", self.model, csv, "--what", case.argument],
            "simulate": ["simulate", self.model, csv],
            "report": ["report", self.model, csv, "-o", "-"],
        }
        return time_command([self.build / "cumix", *words.get(case.work, ["define", csv, *settings])])

    def peer(self, peer: Peer, limit: float) -> Timing:
        files = self.files
        if re.fullmatch(r"\w+", peer.call):
            words = [peer.call, files.binary, files.csv, self.model, files.names]
            return time_process([sys.executable, HERE / "feature_peers.py", *words], limit)
        rows = len(next(iter(files.columns.values())))
        read = f"file <- file('{files.binary}', 'rb'); columns <- strsplit('{files.names}', ',')[[1]]\n"
        read += f"d <- list2DF(sapply(columns, function(name) readBin(file, 'double', {rows}), simplify = FALSE))"
        return time_process(r_command(peer.packages, read, peer.call), limit)

    def pass_seconds(self) -> float:
        """Of the source's model, where the case's own has no objective."""
        described = {name: value for name, value in self.options.items() if name in ("family", "gate", "group")}
        described |= {name: self.options[name] for name in ("param", "inflate", "covariance") if name in self.options}
        for formula in (self.formula, "y ~ ."):
            with contextlib.suppress(cumix.InputError):
                objective = cumix.Objective(self.files.columns, formula, k=self.case.source.k, **described)
                return time_call(partial(objective.value_and_gradient, np.full(objective.size, 0.05))).seconds
        return math.nan


drawn = lru_cache(maxsize=2)(draw)


def measure(case: Case, rows: int, options: argparse.Namespace) -> Result:
    named = set(re.findall(r"\w+", " ".join(case.settings.values())))
    columns = {name: values for name, values in drawn(case.source, rows, options.seed).items() if name in named}
    with tempfile.TemporaryDirectory() as folder:
        with_csv = "command" in options.interfaces or case.work == "read"
        runner = Runner(case, Files.write(columns, Path(folder), with_csv), options.build)
        ours = {"cpp": runner.cpp(options.limit)}
        if ours["cpp"].seconds < SLOW_SECONDS:
            ours |= {name: getattr(runner, name)() for name in options.interfaces if name != "cpp"}
        limit = max(3, 2.5 * ours["cpp"].seconds)
        peers = [(peer.name, runner.peer(peer, limit)) for peer in case.peers if options.peers]
        peers = [(name, own if case.comparable else replace(own, loglik=math.nan)) for name, own in peers]
        fastest = min(peers, key=lambda peer: (math.isnan(peer[1].seconds), peer[1].seconds), default=None)
        return Result(case.name, rows, ours, ours["cpp"].seconds / runner.pass_seconds(), fastest)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"features, or groups of them: {', '.join(GROUPS)}")
    parser.add_argument("--rows", type=int, nargs="+", default=[200, 20_000, 2_000_000])
    parser.add_argument("--interfaces", nargs="+", choices=INTERFACES, default=INTERFACES, help="C++ is always timed")
    parser.add_argument("--peers", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--seed", type=int, default=1, help="of the data and the true coefficients")
    parser.add_argument("--limit", type=float, default=120, help="seconds after which cumix is stopped")
    parser.add_argument("--build", type=Path, default=HERE.parent / "build")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    wanted = set(options.names) or set(GROUPS)
    cases = [case for group, own in GROUPS.items() for case in own if wanted & {group, case.name}]
    print(HEADER)
    results = []
    for rows in options.rows:
        for case in cases:
            results.append(measure(case, rows, options))
            print(results[-1], flush=True)
    behind = sorted((result for result in results if result.ratio < 2), key=lambda result: result.ratio)
    doubtful = [own for own in results if own.gain < -0.01 or (own.peer and math.isnan(own.ratio))]
    peerless = sorted((result for result in results if not result.peer), key=lambda result: -result.passes)
    print("\nUnder twice the peer, and the most passes without one:\n", HEADER, *behind, *peerless[:10], sep="\n")
    print("\nA lower log-likelihood than the peer's, or a peer that failed:\n", HEADER, *doubtful, sep="\n")
    return 0 if results and all(result.ours["cpp"].finished for result in results) else 1


if __name__ == "__main__":
    sys.exit(main())
