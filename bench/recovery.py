"""How well each solver recovers mixtures of distributional regressions, in the manner of mixdistreg's paper.

Covariates are standard normal. Each component's location has coefficients from U(-2, 2), and its log scale from
U(-SPREAD, SPREAD). The weights are uniform on the simplex, above 0.03 each. For each solver the table has:

  failed     runs with no fit
  ridged     runs in which every start collapsed, so that the default solver put a ridge on the scales
  reached    runs whose log-likelihood is at most 0.01 under that of the default solver started at the truth
  error      the root mean square error of the coefficients, matched to the truth; the median of the runs
  ARI        the adjusted Rand index of the clusters, and
  log score  the log density of 2,500 new rows, per row, less the true model's; medians too
"""

import argparse
import io
import itertools
import json
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from simulated import write_table

Array = NDArray[np.float64]
Labels = NDArray[np.int64]
NO_FIT = 3
HELD_OUT_ROWS = 2500


@dataclass(frozen=True)
class Setting:
    rows: int
    k: int
    columns: int
    family: str


@dataclass(frozen=True)
class Outcome:
    reached: bool
    ridged: bool
    error: float
    rand_index: float
    log_score: float
    seconds: float


def adjusted_rand_index(first: Labels, second: Labels) -> float:
    table = np.zeros((first.max() + 1, second.max() + 1))
    np.add.at(table, (first, second), 1)
    both, rows, columns, total = (
        (counts * (counts - 1)).sum() for counts in (table, table.sum(axis=1), table.sum(axis=0), table.sum())
    )
    chance = rows * columns / total
    return float((both - chance) / ((rows + columns) / 2 - chance))


class Trial:
    """One true model and its rows, as files in a folder."""

    def __init__(self, cumix: Path, folder: Path, setting: Setting, spread: float, seed: int) -> None:
        self.cumix, self.folder, self.setting = cumix, folder, setting
        self.random = np.random.default_rng([seed, setting.rows, setting.k, setting.columns, *setting.family.encode()])
        self.truth = self.random.uniform(-1, 1, size=(setting.k, 2, setting.columns + 1)) * [[2], [spread]]
        self.weights = 0.03 + (1 - 0.03 * setting.k) * self.random.dirichlet(np.ones(setting.k))
        self.labels = self.write_rows("rows.csv", setting.rows)
        self.write_rows("new.csv", HELD_OUT_ROWS)
        self.model = ["--formula=y ~ .", "--param=sigma ~ .", f"--family={setting.family}", f"-k{setting.k}"]
        self.run("define", "rows.csv", *self.model, *self.true_values(), "-o", "truth.json")
        self.true_score = self.predict("truth.json", "new.csv", "log_density").mean()
        from_truth = self.fit("--start-model=truth.json")
        self.target = -np.inf if from_truth is None else json.loads(from_truth)["loglik"] - 0.01

    def write_rows(self, name: str, rows: int) -> Labels:
        x = self.random.normal(size=(rows, self.setting.columns))
        labels = self.random.choice(self.setting.k, size=rows, p=self.weights)
        location, log_scale = np.einsum("ipj,ij->pi", self.truth[labels], np.column_stack([np.ones(rows), x]))
        errors = getattr(self.random, self.setting.family)(size=rows)
        write_table(self.folder / name, location + np.exp(log_scale) * errors, x)
        return labels

    def true_values(self) -> list[str]:
        values = [f"logit[{k + 1}]:(Intercept)={np.log(w / self.weights[0])}" for k, w in enumerate(self.weights)][1:]
        for (k, parameter, j), value in np.ndenumerate(self.truth):
            values.append(f"{('mu', 'sigma')[parameter]}[{k + 1}]:{f'x{j}' if j else '(Intercept)'}={value}")
        return [f"--set={value}" for value in values]

    def run(self, *words: str) -> str:
        return subprocess.run([self.cumix, *words], cwd=self.folder, capture_output=True, text=True, check=True).stdout

    def fit(self, *options: str) -> str | None:
        try:
            return self.run("fit", "rows.csv", *self.model, *options, "--threads=1", "--device=cpu", "--json")
        except subprocess.CalledProcessError as failure:
            if failure.returncode != NO_FIT:
                raise
            return None

    def predict(self, model: str, rows: str, what: str) -> Array:
        return np.loadtxt(io.StringIO(self.run("predict", model, rows, f"--what={what}", "--threads=1")), skiprows=1)

    def solve(self, solver: str) -> Outcome | None:
        start = time.perf_counter()
        printed = self.fit(f"--solver={solver}", "-o", "fit.json")
        seconds = time.perf_counter() - start
        if printed is None:
            return None
        summary = json.loads(printed)
        found = np.zeros(self.truth.shape)
        for entry in summary["coefficients"]:
            if entry["parameter"] != "logit":
                column = 0 if entry["term"] == "(Intercept)" else int(entry["term"][1:])
                found[np.array(entry["components"]) - 1, int(entry["parameter"] == "sigma"), column] = entry["estimate"]
        squares = ((found[:, None] - self.truth) ** 2).mean(axis=(2, 3))
        return Outcome(
            summary["loglik"] >= self.target,
            bool(summary["penalties"]),
            float(np.sqrt(squares[linear_sum_assignment(squares)].mean())),
            adjusted_rand_index(self.labels, self.predict("fit.json", "rows.csv", "cluster").astype(np.int64)),
            float(self.predict("fit.json", "new.csv", "log_density").mean() - self.true_score),
            seconds,
        )


def report(label: str, outcomes: list[Outcome | None]) -> None:
    fits = [outcome for outcome in outcomes if outcome is not None]
    figures = [[fit.error, fit.rand_index, fit.log_score, fit.seconds] for fit in fits] or [[np.nan] * 4]
    medians = "".join(f"{figure:10.3f}" for figure in np.median(figures, axis=0))
    counts = f"{sum(fit.ridged for fit in fits):7}{sum(fit.reached for fit in fits):8}"
    print(f"{label:<42}{len(outcomes):5}{len(outcomes) - len(fits):7}{counts}{medians}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cumix", type=Path, default=Path(__file__).parents[1] / "build/cumix")
    parser.add_argument("--rows", type=int, nargs="+", default=[300, 2500])
    parser.add_argument("-k", type=int, nargs="+", default=[2, 3, 5, 10])
    parser.add_argument("--columns", type=int, nargs="+", default=[2, 10])
    parser.add_argument("--families", nargs="+", default=["normal", "laplace", "logistic"])
    parser.add_argument("--solvers", nargs="+", default=["auto", "em", "lbfgs", "rmsprop", "adam"])
    parser.add_argument("--spread", type=float, default=0.5)
    parser.add_argument("--runs", type=int, default=2, help="for each setting")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()

    def run_trial(setting: Setting, seed: int) -> list[Outcome | None]:
        with tempfile.TemporaryDirectory() as folder:
            trial = Trial(options.cumix.resolve(), Path(folder), setting, options.spread, seed)
            return [trial.solve(solver) for solver in options.solvers]

    print(f"{'':42} runs failed ridged reached     error       ARI log score   seconds")
    default: list[tuple[Setting, Outcome | None]] = []
    with ThreadPoolExecutor(options.jobs) as pool:
        for rows, k, columns in itertools.product(options.rows, options.k, options.columns):
            settings = [Setting(rows, k, columns, family) for family in options.families * options.runs]
            trials = list(pool.map(run_trial, settings, itertools.count(options.seed)))
            for solver, outcomes in zip(options.solvers, zip(*trials, strict=True), strict=True):
                report(f"{rows} rows, K={k}, {columns} covariates, {solver}", list(outcomes))
                default += zip(settings, outcomes, strict=True) if solver == "auto" else []
    judged = [outcome is not None and outcome.reached for own, outcome in default if own.rows >= 2500 and own.k <= 5]
    failures = sum(outcome is None for _, outcome in default)
    print(f"The default solver failed in {failures} of {len(default)} runs. From 2,500 rows with K up to 5, it reached")
    print(f"the maximum next to the truth in {sum(judged)} of {len(judged)}.")
    return 0 if failures == 0 and sum(judged) >= 0.95 * len(judged) else 1


if __name__ == "__main__":
    sys.exit(main())
