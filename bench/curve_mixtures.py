"""Times whole default `cumix fit` processes for mixtures with smooths and with kernel terms.

A spline mixture is set beside one start of flexmix with its mgcv driver, of which only the fitting call counts. Both
have the same P-splines and choose their smoothness. Then the rows of a mixture with curves everywhere grow tenfold.
"""

import statistics
import sys
import tempfile
from pathlib import Path

from simulated import write_crossing_curves, write_three_curves
from whole_fit import chosen_program, output_of, time_fit

FLEXMIX = """
suppressMessages({library(flexmix); library(mgcv)})
words <- commandArgs(TRUE)
data <- read.csv(words[1])
set.seed(as.integer(words[3]))
seconds <- system.time(fit <- flexmix(y ~ s(x1, bs = "ps", k = 20), data = data, k = as.integer(words[2]),
                                      model = FLXMRmgcv()))[["elapsed"]]
cat(sprintf("%f %f", seconds, fit@logLik))
"""

WANTED_SPEEDUP = 50
MOST_GROWTH = 12


def compare_with_flexmix(cumix: Path, data: Path, rows: int, k: int) -> bool:
    write_crossing_curves(data, rows, k)
    ours, loglik = time_fit([cumix, "fit", data, "--formula", "y ~ s(x1)", "-k", k, "--device", "cpu", "--json"])
    print(f"{rows} rows, K={k}, a smooth in each mean: cumix {ours:.3f} s, log-likelihood {loglik:.2f}")
    starts = [[float(word) for word in output_of("Rscript", "-e", FLEXMIX, data, k, s).split()] for s in (1, 2, 3)]
    theirs = statistics.median(start[0] for start in starts)
    best = max(start[1] for start in starts)
    print(f"  flexmix {theirs:.1f} s (median of 3 starts), at best {best:.2f}: {theirs / ours:.0f}x", flush=True)
    return bool(theirs >= WANTED_SPEEDUP * ours and loglik > best - 2 * k)


def measure_growth(cumix: Path, data: Path, term: str) -> bool:
    model = ["--formula", f"y ~ {term}", "--param", f"sigma ~ {term}", "--gate", f"~ {term}", "-k", 3]
    seconds = []
    for rows in (100_000, 1_000_000):
        write_three_curves(data, rows)
        seconds.append(time_fit([cumix, "fit", data, *model, "--device", "cpu", "--json"], runs=1)[0])
    growth = seconds[1] / seconds[0]
    print(f"{term} everywhere, K=3: {seconds[0]:.1f} s, and for ten times the rows {seconds[1]:.1f} s: {growth:.1f}x")
    return growth <= MOST_GROWTH


def main() -> int:
    cumix = chosen_program(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "data.csv")
        outcomes = [compare_with_flexmix(cumix, data, 20_000, 2)]
        outcomes += [measure_growth(cumix, data, term) for term in ("s(x1)", "kernel(x1)")]
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
