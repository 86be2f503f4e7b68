"""Times the whole default `cumix fit` process beside one start of flexmix, and measures its peak memory.

The time of cumix includes starting, reading the file, the search and the standard errors. That of flexmix is its
fitting call alone, with default settings.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from simulated import write_experts

FLEXMIX = """
suppressMessages(library(flexmix))
words <- commandArgs(TRUE)
data <- read.csv(words[1])
covariates <- setdiff(names(data), "y")
set.seed(as.integer(words[3]))
seconds <- system.time(fit <- flexmix(reformulate(covariates, "y"), data = data, k = as.integer(words[2]),
                                      concomitant = FLXPmultinom(reformulate(covariates))))[["elapsed"]]
cat(sprintf("%f %f", seconds, fit@logLik))
"""

# Run in a small process of its own, since a child's peak counts the parent that it was forked from.
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)
"""


def chosen_program(description: str | None) -> Path:
    """The command to time, for a script with no other option."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--cumix", type=Path, default=Path(__file__).parents[1] / "build/cumix")
    return Path(parser.parse_args().cumix)


def output_of(*command: object) -> str:
    return subprocess.run([str(word) for word in command], stdout=subprocess.PIPE, text=True, check=True).stdout


def fit_command(cumix: Path, data: Path, k: int | str) -> list[object]:
    return [cumix, "fit", data, "--formula", "y ~ .", "--gate", "~ .", "-k", k, "--device", "cpu", "--json"]


def time_fit(command: list[object], runs: int = 5) -> tuple[float, float]:
    """Returns the median time of the runs, and the log-likelihood."""
    seconds = []
    for _ in range(runs):
        start = time.perf_counter()
        loglik = json.loads(output_of(*command))["loglik"]
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), loglik


def compare_with_flexmix(cumix: Path, data: Path, rows: int, columns: int, k: int) -> bool:
    write_experts(data, rows, columns, k)
    ours, loglik = time_fit(fit_command(cumix, data, k))
    starts = [[float(word) for word in output_of("Rscript", "-e", FLEXMIX, data, k, s).split()] for s in (1, 2, 3)]
    theirs = statistics.median(start[0] for start in starts)
    best = max(start[1] for start in starts)
    print(f"{rows} rows, {columns} columns, K={k}, gated: cumix {ours:.3f} s, log-likelihood {loglik:.2f}")
    print(f"  flexmix {theirs:.1f} s (median of 3 starts), at best {best:.2f}: {theirs / ours:.0f}x", flush=True)
    return bool(loglik >= best)


def measure_memory(cumix: Path, data: Path, rows: int, columns: int, k: int) -> bool:
    write_experts(data, rows, columns, k)
    start = time.perf_counter()
    peak = int(output_of(sys.executable, "-c", PEAK, *fit_command(cumix, data, k))) / 1e6
    design = rows * (columns + 1) * 8 / 1e6
    print(
        f"{rows} rows, {columns} columns, K={k}, gated: {time.perf_counter() - start:.1f} s, peak memory {peak:.0f} MB"
        f" for a design of {design:.0f} MB (limit {3 * design + 100:.0f})",
        flush=True,
    )
    return peak < 3 * design + 100


def main() -> int:
    cumix = chosen_program(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "data.csv")
        outcomes = [compare_with_flexmix(cumix, data, 100_000, 10, 3)]
        outcomes += [measure_memory(cumix, data, rows, 10, k) for rows, k in ((10**6, 3), (10**5, 32), (10**6, 32))]
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
