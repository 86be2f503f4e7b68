"""Times the whole default `cumix fit` process beside pscl::zeroinfl, on a zero-inflated negative binomial regression.

The time of cumix includes starting and reading the file. That of pscl is its fitting call alone, with default
settings. Both compute standard errors.
"""

import statistics
import sys
import tempfile
from pathlib import Path

from simulated import write_inflated_counts
from whole_fit import chosen_program, fit_command, output_of, time_fit

PSCL = """
data <- read.csv(commandArgs(TRUE)[1])
invisible(loadNamespace("pscl"))
seconds <- system.time(fit <- pscl::zeroinfl(y ~ ., data = data, dist = "negbin"))[["elapsed"]]
cat(sprintf("%f %.6f", seconds, fit$loglik))
"""

WANTED_SPEEDUP = 30


def compare_with_pscl(cumix: Path, data: Path, rows: int, columns: int) -> bool:
    write_inflated_counts(data, rows, columns)
    ours, loglik = time_fit([*fit_command(cumix, data, 1), "--family", "negbinomial", "--inflate", 0])
    runs = [[float(word) for word in output_of("Rscript", "-e", PSCL, data).split()] for _ in range(3)]
    theirs = statistics.median(run[0] for run in runs)
    print(f"{rows} rows, {columns} columns in the mean and the gate: cumix {ours:.3f} s, log-likelihood {loglik:.6f}")
    print(f"  pscl {theirs:.1f} s (median of 3), log-likelihood {runs[0][1]:.6f}: {theirs / ours:.0f}x", flush=True)
    return round(loglik, 6) >= runs[0][1] and theirs >= WANTED_SPEEDUP * ours


def main() -> int:
    cumix = chosen_program(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        outcomes = [compare_with_pscl(cumix, Path(folder, "data.csv"), 100_000, columns) for columns in (5, 10)]
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
