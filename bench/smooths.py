"""Times the whole default `cumix fit` process beside mgcv's gaulss, on a normal with smooths in its mean and scale.

The time of cumix includes starting and reading the file. That of mgcv is its fitting call alone, with the same
P-splines and "efs", the faster of its optimisers. Both choose the smoothness and compute standard errors.
"""

import sys
import tempfile
from pathlib import Path

from simulated import write_curves
from whole_fit import chosen_program, output_of, time_fit

MGCV = """
suppressMessages(library(mgcv))
words <- commandArgs(TRUE)
data <- read.csv(words[1])
terms <- sprintf('s(%s, bs = "ps", k = 20)', setdiff(names(data), "y"))
seconds <- system.time(fit <- gam(list(reformulate(terms, "y"), reformulate(terms)), family = gaulss(), data = data,
                                  optimizer = "efs"))[["elapsed"]]
cat(sprintf("%f %f %f", seconds, as.numeric(logLik(fit)), sum(fit$edf)))
"""

WANTED_SPEEDUP = 20


def compare_with_mgcv(cumix: Path, data: Path, rows: int, columns: int) -> bool:
    write_curves(data, rows, columns)
    terms = " + ".join(f"s(x{j + 1})" for j in range(columns))
    model = ["--formula", f"y ~ {terms}", "--param", f"sigma ~ {terms}", "-k", 1]
    ours, loglik = time_fit([cumix, "fit", data, *model, "--device", "cpu", "--json"])
    print(f"{rows} rows, {columns} smooths in the mean and the scale: cumix {ours:.3f} s, log-likelihood {loglik:.2f}")
    theirs, their_loglik, df = map(float, output_of("Rscript", "-e", MGCV, data).split())
    print(f"  mgcv {theirs:.1f} s, log-likelihood {their_loglik:.2f} at df {df:.1f}: {theirs / ours:.0f}x", flush=True)
    return theirs >= WANTED_SPEEDUP * ours and abs(loglik - their_loglik) < 2 * columns


def main() -> int:
    cumix = chosen_program(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        outcomes = [compare_with_mgcv(cumix, Path(folder, "data.csv"), 100_000, columns) for columns in (1, 3)]
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
