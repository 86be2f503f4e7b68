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


def write_curves(path: Path, rows: int, columns: int, seed: int = 1) -> None:
    """Writes y and x1, x2, ... from a normal whose mean and log scale are sums of a curve in each column."""
    random = np.random.default_rng(seed)
    x = random.uniform(size=(rows, columns))
    mean = np.sin(x * random.uniform(4, 12, size=columns) + random.uniform(0, 6, size=columns)).sum(axis=1)
    log_scale = -0.5 + 0.4 * np.cos(x * random.uniform(2, 7, size=columns)).sum(axis=1)
    write_table(path, mean + np.exp(log_scale) * random.normal(size=rows), x)
