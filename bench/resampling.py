"""Times choosing K and the bootstrap beside flexmix, on 20,000 rows of 5 columns from 3 components with a gate.

The times of cumix are whole processes, so that of the bootstrap includes the fit. Those of flexmix are its calls alone,
with default settings. Unless --full is given, flexmix runs 10 replicates, and that time is multiplied by 20.
"""

import argparse
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from simulated import write_experts
from whole_fit import fit_command, output_of

REPLICATES = 200

FLEXMIX = """
suppressMessages(library(flexmix))
words <- commandArgs(TRUE)
data <- read.csv(words[1])
set.seed(1)
choosing <- system.time(invisible(capture.output(
  fits <- stepFlexmix(y ~ x1 + x2 + x3 + x4 + x5, data = data, k = 2:5,
                      concomitant = FLXPmultinom(~ x1 + x2 + x3 + x4 + x5)))))[["elapsed"]]
best <- getModel(fits, "BIC")
resampling <- system.time(replicates <- boot(best, R = as.integer(words[2]), sim = "ordinary"))[["elapsed"]]
cat(sprintf("%f", c(choosing, resampling, best@k, sapply(fits@models, function(fit) fit@logLik))))
"""


def timed(command: list[object]) -> tuple[float, dict[str, Any]]:
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        result = json.loads(output_of(*command))
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), result


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cumix", type=Path, default=Path(__file__).parents[1] / "build/cumix")
    parser.add_argument("--full", action="store_true", help="let flexmix run all the replicates")
    options = parser.parse_args()
    run = REPLICATES if options.full else 10
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "data.csv")
        write_experts(data, 20_000, 5, 3)
        choosing, chosen = timed(fit_command(options.cumix, data, "2:5"))
        resampling, resampled = timed([*fit_command(options.cumix, data, chosen["k"]), "--bootstrap", REPLICATES])
        words = [float(word) for word in output_of("Rscript", "-e", FLEXMIX, data, run).split()]
    peer_choosing, peer_resampling = words[0], words[1] * REPLICATES / run
    print(
        f"choosing K over 2:5: cumix {choosing:.3f} s, flexmix {peer_choosing:.1f} s: {peer_choosing / choosing:.0f}x"
    )
    print(
        f"  cumix chose {chosen['k']}, with log-likelihoods {[round(row['loglik'], 2) for row in chosen['selection']]}"
    )
    print(f"  flexmix chose {words[2]:.0f}, with log-likelihoods {[round(word, 2) for word in words[3:]]}")
    print(
        f"{resampled['bootstrap_replicates']} bootstrap replicates: cumix {resampling:.3f} s,"
        f" flexmix {peer_resampling:.0f} s (from {run}): {peer_resampling / resampling:.0f}x"
    )
    return 0 if chosen["k"] == words[2] and resampled["bootstrap_replicates"] == REPLICATES else 1


if __name__ == "__main__":
    sys.exit(main())
