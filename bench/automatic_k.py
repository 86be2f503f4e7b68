"""Counts how often `-k auto` finds the true number of well-separated components, from 1 to 12."""

import argparse
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

import cumix

Case = tuple[Any, dict[str, Any]]


def spread_out(draws: np.random.Generator, k: int, columns: int, gap: float) -> Any:
    """Random centres, of which the closest two are `gap` apart."""
    centres = draws.uniform(size=(k, columns))
    distances = np.linalg.norm(centres[:, None] - centres, axis=2)[np.triu_indices(k, 1)]
    return centres * gap / distances.min(initial=1)


def draw_labels(draws: np.random.Generator, k: int) -> Any:
    weights = draws.uniform(1, 3, size=k)
    return draws.choice(k, size=200 * k, p=weights / weights.sum())


def all_columns(rows: Any, family: str) -> Case:
    names = ", ".join(f"x{j + 1}" for j in range(rows.shape[1]))
    return rows, {"formula": f"cbind({names}) ~ 1", "family": family}


def gaussians(draws: np.random.Generator, k: int) -> Case:
    columns = draws.choice([2, 3, 5, 8])
    labels = draw_labels(draws, k)
    roots = np.linalg.qr(draws.normal(size=(k, columns, columns))).Q * draws.uniform(0.4, 1.2, size=(k, 1, columns))
    noise = np.einsum("nij,nj->ni", roots[labels], draws.normal(size=(len(labels), columns)))
    return all_columns(spread_out(draws, k, columns, 7)[labels] + noise, "mvnormal")


def directions(draws: np.random.Generator, k: int) -> Case:
    centres = draws.normal(size=(k, 30))
    labels = draw_labels(draws, k)
    return all_columns(centres[labels] + 0.4 * draws.normal(size=(len(labels), 30)), "vmf")


def answers(draws: np.random.Generator, k: int) -> Case:
    chances = draws.choice([0.1, 0.9], size=(k, 30))[draw_labels(draws, k)]
    return all_columns((draws.uniform(size=chances.shape) < chances).astype(float), "mvbernoulli")


def regressions(draws: np.random.Generator, k: int) -> Case:
    x, w = draws.uniform(-1, 1, size=(2, 200 * k))
    labels = (draws.uniform(-1, 1, size=k) * w[:, None] + draws.gumbel(size=(len(w), k))).argmax(axis=1)
    y = 9 * labels + draws.uniform(-1.5, 1.5, size=k)[labels] * x + draws.normal(size=len(x))
    return {"x": x, "w": w, "y": y}, {"formula": "y ~ x", "gate": "~ w"}


def report(simulate: Callable[[np.random.Generator, int], Case], seeds: range) -> None:
    start = time.perf_counter()
    misses = []
    for k in range(1, 13):
        for seed in seeds:
            data, arguments = simulate(np.random.default_rng([seed, k]), k)
            if (found := cumix.fit(data, k="auto", progress=False, **arguments).k) != k:
                misses.append(f"{found} for {k}")
    runs = 12 * len(seeds)
    seconds = (time.perf_counter() - start) / runs
    print(f"{simulate.__name__}: {runs - len(misses)} of {runs}, {seconds:.2f} s each", *misses, sep="; ", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    warnings.simplefilter("ignore", cumix.CumixWarning)
    for simulate in (gaussians, directions, answers, regressions):
        report(simulate, range(options.seeds))


if __name__ == "__main__":
    main()
