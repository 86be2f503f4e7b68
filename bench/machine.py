"""What this machine's cores can do at best, as PyTorch and NumPy reach it."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np


def least_seconds(call: Callable[[], object]) -> float:
    seconds = []
    for _ in range(6):
        start = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


@dataclass(frozen=True)
class Limits:
    bandwidth: float  # Bytes read a second, from far beyond the caches.
    arithmetic: dict[str, float]  # By precision: operations a second in a large matrix product.

    @staticmethod
    def measure() -> "Limits":
        import torch

        cells = np.ones(2**27, np.float32)
        reading = min(
            map(least_seconds, [torch.from_numpy(cells).sum, partial(np.dot, cells.reshape(-1, 4096), cells[:4096])])
        )
        arithmetic = {}
        for precision, kind in (("single", np.float32), ("double", np.float64)):
            a = np.random.default_rng(1).random((2048, 2048)).astype(kind)
            calls = [partial(np.matmul, a, a), partial(torch.matmul, torch.from_numpy(a), torch.from_numpy(a))]
            arithmetic[precision] = 2 * len(a) ** 3 / min(map(least_seconds, calls))
        return Limits(cells.nbytes / reading, arithmetic)

    def __str__(self) -> str:
        rates = " and ".join(f"{rate / 1e9:.0f} GFLOP/s in {name}" for name, rate in self.arithmetic.items())
        return f"This machine reads {self.bandwidth / 1e9:.1f} GB/s, and multiplies matrices at {rates}."
