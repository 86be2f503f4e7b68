"""Times the pass of pass_bench.cpp in JAX or PyTorch, and prints the same JSON.

    peer_pass.py PEER FILE COLUMNS K COPIES PRECISION DEVICE SECONDS

Each peer gets one matrix product for all predictors, and is tried with rows along either axis; the faster counts.
"""

import json
import math
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating[Any]]
Pass = Callable[[], tuple[Any, Any]]


def log_likelihood(library: Any, logsumexp: Any, coefficients: Any, x: Any, y: Any, rows_last: bool) -> Any:
    """`coefficients` has a row for each mean, then each log scale, then each logit but the first."""
    k = (coefficients.shape[0] + 1) // 3
    if rows_last:
        eta = coefficients[:, 1:] @ x + coefficients[:, :1]
        mean, log_scale, logits, response, axis = eta[:k], eta[k : 2 * k], eta[2 * k :], y[None, :], 0
    else:
        eta = x @ coefficients[:, 1:].T + coefficients[:, 0]
        mean, log_scale, logits, response, axis = eta[:, :k], eta[:, k : 2 * k], eta[:, 2 * k :], y[:, None], 1
    logits = library.concatenate([library.zeros_like(response), logits], axis)
    z = (response - mean) * library.exp(-log_scale)
    joint = logits - 0.5 * z * z - log_scale - 0.5 * math.log(2 * math.pi)
    return (logsumexp(joint, axis) - logsumexp(logits, axis)).sum()


def jax_pass(coefficients: Array, x: Array, y: Array, copies: int, rows_last: bool, device: str) -> Pass:
    import jax

    jax.config.update("jax_platforms", device)
    jax.config.update("jax_enable_x64", x.dtype == np.float64)
    jax.config.update("jax_default_matmul_precision", "highest")
    jnp = jax.numpy
    data = jnp.tile(jnp.asarray(x), (1, copies) if rows_last else (copies, 1)), jnp.tile(jnp.asarray(y), copies)
    start = jnp.asarray(coefficients)
    compiled = jax.jit(jax.value_and_grad(lambda b, x, y: log_likelihood(jnp, jax.nn.logsumexp, b, x, y, rows_last)))
    return lambda: jax.device_get(compiled(start, *data))


def torch_pass(coefficients: Array, x: Array, y: Array, copies: int, rows_last: bool, device: str) -> Pass:
    import torch

    data = (
        torch.tensor(x, device=device).repeat((1, copies) if rows_last else (copies, 1)),
        torch.tensor(y, device=device).repeat(copies),
    )
    start = torch.tensor(coefficients, device=device, requires_grad=True)
    compiled = torch.compile(lambda b, x, y: log_likelihood(torch, torch.logsumexp, b, x, y, rows_last), dynamic=False)

    def run() -> tuple[Any, Any]:
        value = compiled(start, *data)
        (gradient,) = torch.autograd.grad(value, start)
        return value.item(), gradient.cpu().numpy()

    return run


def median_seconds(run: Pass, duration: float) -> float:
    for _ in range(2):
        run()
    seconds: list[float] = []
    deadline = time.perf_counter() + duration
    while len(seconds) < 5 or time.perf_counter() < deadline:
        start = time.perf_counter()
        run()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def read_data(file: str, columns: int, k: int, precision: str) -> tuple[Array, Array, list[int]]:
    """The coefficients as log_likelihood takes them, the rows, and the place in the file of each predictor."""
    width = columns + 1
    cells = np.fromfile(file).astype(np.float32 if precision == "single" else np.float64)
    lines = np.delete(cells, 2 * k * width).reshape(-1, width)
    order = [*range(0, 2 * k, 2), *range(1, 2 * k, 2), *range(2 * k, 3 * k - 1)]
    return lines[order], lines[len(order) :], order


def main(peer: str, file: str, columns: int, k: int, copies: int, precision: str, device: str, seconds: float) -> None:
    coefficients, rows, order = read_data(file, columns, k, precision)
    baseline = 2 * k * (columns + 1)
    results = []
    for rows_last in (False, True):
        x = np.ascontiguousarray(rows[:, :-1].T if rows_last else rows[:, :-1])
        make = jax_pass if peer == "jax" else torch_pass
        run = make(coefficients, x, rows[:, -1].copy(), copies, rows_last, device)
        value, gradient = run()
        flat = np.insert(np.asarray(gradient, dtype=float)[np.argsort(order)].ravel(), baseline, 0)
        results.append({"seconds": median_seconds(run, seconds), "loglik": float(value), "gradient": flat.tolist()})
        del run
    print(json.dumps(min(results, key=lambda result: result["seconds"])))


if __name__ == "__main__":
    words = sys.argv[1:]
    main(words[0], words[1], int(words[2]), int(words[3]), int(words[4]), words[5], words[6], float(words[7]))
