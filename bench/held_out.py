"""The test negative log-likelihood of a mixture density network with default settings, on Boston and Concrete.

Each of twenty seeded splits trains on 90% of the rows and tests on the rest. The network has one layer of 50 units, as
is usual for these data, unless --network gives another. The data come from the R packages MASS and modeldata.
"""

import argparse
import io
import subprocess
import sys
import time
from typing import Any

import numpy as np
import pandas as pd

import cumix

# The R expression, the response, and the published results of a mixture density network and of the best method.
DATA = {
    "Boston": ("MASS::Boston", "medv", 2.52, 2.41),
    "Concrete": ("modeldata::concrete", "compressive_strength", 3.13, 3.04),
}


def read(expression: str) -> pd.DataFrame:
    command = ["Rscript", "-e", f"write.csv({expression}, row.names = FALSE)"]
    return pd.read_csv(io.StringIO(subprocess.run(command, capture_output=True, text=True, check=True).stdout))


def split_loss(data: pd.DataFrame, response: str, split: int, options: argparse.Namespace) -> float:
    order = np.random.default_rng(split).permutation(len(data))
    test, training = (data.iloc[rows] for rows in np.split(order, [round(len(data) / 10)]))
    model: dict[str, Any] = {"params": ["sigma ~ body(.)"], "gate": "~ body(.)", "networks": {"body": options.network}}
    fit = cumix.fit(training, f"{response} ~ body(.)", k=options.k, ensemble=options.ensemble, **model)
    return -float(np.mean(fit.predict(test, "log_density").to_numpy()))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--network", default="50")
    parser.add_argument("-k", type=int, default=3)
    parser.add_argument("--ensemble", type=int, default=1)
    options = parser.parse_args()
    met = True
    for name, (expression, response, published, best) in DATA.items():
        data = read(expression)
        start = time.perf_counter()
        losses = [split_loss(data, response, split, options) for split in range(20)]
        print(
            f"{name}: {np.mean(losses):.3f} +- {np.std(losses, ddof=1) / np.sqrt(20):.3f}",
            f"(published {published}, best {best}), {(time.perf_counter() - start) / 20:.2f} s a fit",
        )
        met = met and bool(np.mean(losses) <= published)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
