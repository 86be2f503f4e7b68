"""Simulated data for the benchmarks of whole fits."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray


def write_table(path: Path, y: NDArray[np.generic], x: NDArray[np.float64]) -> None:
    header = ",".join(["y", *(f"x{j + 1}" for j in range(x.shape[1]))])
    np.savetxt(path, np.column_stack([y, x]), fmt="%.8g", delimiter=",", header=header, comments="")


def draw_experts(rows: int, columns: int, k: int, seed: int = 1) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Draws y and x from k normal regressions, with a gate that is linear in every column."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, columns))
    design = np.column_stack([np.ones(rows), x])
    logits = design @ random.normal(size=(columns + 1, k)) * 0.7 / np.sqrt(columns)
    component = np.argmax(logits + random.gumbel(size=(rows, k)), axis=1)
    means = (design @ random.normal(size=(columns + 1, k)))[np.arange(rows), component]
    y = means + random.uniform(0.5, 1.5, size=k)[component] * random.normal(size=rows)
    return y, x


def write_experts(path: Path, rows: int, columns: int, k: int, seed: int = 1) -> None:
    write_table(path, *draw_experts(rows, columns, k, seed))


def write_inflated_counts(path: Path, rows: int, columns: int, seed: int = 1) -> None:
    """Writes y and x1, x2, ... from a zero-inflated negative binomial, whose mean and gate read every column."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, columns))
    mean = np.exp(1 + x @ random.normal(size=columns) * 0.5 / np.sqrt(columns))
    logit = -1 + x @ random.normal(size=columns) / np.sqrt(columns)
    size = 2
    counts = random.negative_binomial(size, size / (size + mean))
    write_table(path, np.where(random.logistic(size=rows) < logit, 0, counts), x)


def write_three_curves(path: Path, rows: int, seed: int = 1) -> None:
    """Writes y and x1 from three normal components whose weights, means and scales are all curves."""
    random = np.random.default_rng(seed)
    x = random.uniform(0.05, 0.95, size=rows)
    first = 0.2 / (1 + np.exp(-np.sqrt(x)))
    component = (random.uniform(size=rows) > np.array([first, first + x**2 / 2])).sum(axis=0)
    means = [4 - 1.5 * np.sin(5 * np.pi * x) / np.cbrt(x), -1 + np.cos(3 * np.pi * x), x**-0.3 - 3]
    scales = [x**0.8, 2.5 - 3 * np.sin(x), 2 * x]
    write_table(path, random.normal(np.choose(component, means), np.choose(component, scales)), x[:, None])


def write_crossing_curves(path: Path, rows: int, k: int, seed: int = 1) -> None:
    """Writes y and x1 from k normal components with constant weights and scales, whose means are waves."""
    random = np.random.default_rng(seed)
    x = random.uniform(size=rows)
    component = random.choice(k, size=rows, p=random.dirichlet(np.full(k, 10)))
    mean = np.sin(x * random.uniform(4, 10, size=k)[component] + random.uniform(0, 6, size=k)[component])
    write_table(path, random.normal(mean + 1.2 * component, random.uniform(0.2, 0.4, size=k)[component]), x[:, None])


def write_curves(path: Path, rows: int, columns: int, seed: int = 1) -> None:
    """Writes y and x1, x2, ... from a normal whose mean and log scale are sums of a curve in each column."""
    random = np.random.default_rng(seed)
    x = random.uniform(size=(rows, columns))
    mean = np.sin(x * random.uniform(4, 12, size=columns) + random.uniform(0, 6, size=columns)).sum(axis=1)
    log_scale = -0.5 + 0.4 * np.cos(x * random.uniform(2, 7, size=columns)).sum(axis=1)
    write_table(path, mean + np.exp(log_scale) * random.normal(size=rows), x)
