"""Times the pass of pass_bench.cpp in JAX or PyTorch, and prints the same JSON.

    peer_pass.py PEER FILE COLUMNS K COPIES PRECISION CURVATURE DEVICE SECONDS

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
Pass = Callable[[], tuple[Any, Any, Any]]


class Mixture:
    """`coefficients` has a row for each mean, then each log scale, then each logit but the first."""

    def __init__(self, library: Any, logsumexp: Any, coefficients: Any, x: Any, y: Any, rows_last: bool) -> None:
        k = (coefficients.shape[0] + 1) // 3
        if rows_last:
            eta = coefficients[:, 1:] @ x + coefficients[:, :1]
            mean, log_scale, logits, response, axis = eta[:k], eta[k : 2 * k], eta[2 * k :], y[None, :], 0
        else:
            eta = x @ coefficients[:, 1:].T + coefficients[:, 0]
            mean, log_scale, logits, response, axis = eta[:, :k], eta[:, k : 2 * k], eta[:, 2 * k :], y[:, None], 1
        self.library, self.x, self.axis = library, x, axis
        self.logits = library.concatenate([library.zeros_like(response), logits], axis)
        self.inverse_scale = library.exp(-log_scale)
        self.z = (response - mean) * self.inverse_scale
        self.joint = self.logits - 0.5 * self.z * self.z - log_scale - 0.5 * math.log(2 * math.pi)
        self.joint_total, self.gate_total = logsumexp(self.joint, axis), logsumexp(self.logits, axis)

    def log_likelihood(self) -> Any:
        return (self.joint_total - self.gate_total).sum()

    def scoring_blocks(self) -> Any:
        """X'WX, with the intercept first, for each mean, then each log scale, then each logit, as one product."""
        library, axis = self.library, self.axis
        each_row = (None, slice(None)) if axis == 0 else (slice(None), None)
        posterior = library.exp(self.joint - self.joint_total[each_row])
        gate = library.exp(self.logits - self.gate_total[each_row])
        of_logits = 0.5 * gate * (1 - gate) + 0.25 * (posterior * (1 - gate) + (1 - posterior) * gate)
        weights = library.concatenate([posterior * self.inverse_scale**2, posterior * (self.z**2 + 1), of_logits], axis)
        design = library.concatenate([library.ones_like(self.gate_total[each_row]), self.x], axis)
        width = design.shape[axis]
        if axis == 0:
            products = (weights[:, None, :] * design[None, :, :]).reshape(-1, design.shape[1]) @ design.T
        else:
            products = (weights[:, :, None] * design[:, None, :]).reshape(design.shape[0], -1).T @ design
        return products.reshape(-1, width, width)

    def sums(self, scoring: bool) -> tuple[Any, Any]:
        return self.log_likelihood(), self.scoring_blocks() if scoring else None


def jax_pass(coefficients: Array, x: Array, y: Array, copies: int, rows_last: bool, scoring: bool, device: str) -> Pass:
    import jax

    jax.config.update("jax_platforms", device)
    jax.config.update("jax_enable_x64", x.dtype == np.float64)
    jax.config.update("jax_default_matmul_precision", "highest")
    jnp = jax.numpy
    data = jnp.tile(jnp.asarray(x), (1, copies) if rows_last else (copies, 1)), jnp.tile(jnp.asarray(y), copies)
    start = jnp.asarray(coefficients)

    def sums(b: Any, x: Any, y: Any) -> tuple[Any, Any]:
        return Mixture(jnp, jax.nn.logsumexp, b, x, y, rows_last).sums(scoring)

    compiled = jax.jit(jax.value_and_grad(sums, has_aux=True))

    def run() -> tuple[Any, Any, Any]:
        (value, blocks), gradient = jax.device_get(compiled(start, *data))
        return value, gradient, blocks

    return run


def torch_pass(
    coefficients: Array, x: Array, y: Array, copies: int, rows_last: bool, scoring: bool, device: str
) -> Pass:
    import torch

    data = (
        torch.tensor(x, device=device).repeat((1, copies) if rows_last else (copies, 1)),
        torch.tensor(y, device=device).repeat(copies),
    )
    start = torch.tensor(coefficients, device=device, requires_grad=True)

    def sums(b: Any, x: Any, y: Any) -> tuple[Any, Any]:
        value, blocks = Mixture(torch, torch.logsumexp, b, x, y, rows_last).sums(scoring)
        return value, blocks.detach() if scoring else None

    compiled = torch.compile(sums, dynamic=False)

    def run() -> tuple[Any, Any, Any]:
        value, blocks = compiled(start, *data)
        (gradient,) = torch.autograd.grad(value, start)
        return value.item(), gradient.cpu().numpy(), blocks.cpu().numpy() if scoring else None

    return run


def median_seconds(run: Callable[[], object], duration: float) -> float:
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


def main(
    peer: str, file: str, columns: int, k: int, copies: int, precision: str, scoring: bool, device: str, seconds: float
) -> None:
    coefficients, rows, order = read_data(file, columns, k, precision)
    baseline = 2 * k * (columns + 1)
    results = []
    for rows_last in (False, True):
        x = np.ascontiguousarray(rows[:, :-1].T if rows_last else rows[:, :-1])
        make = jax_pass if peer == "jax" else torch_pass
        run = make(coefficients, x, rows[:, -1].copy(), copies, rows_last, scoring, device)
        value, gradient, blocks = run()
        flat = np.insert(np.asarray(gradient, dtype=float)[np.argsort(order)].ravel(), baseline, 0)
        result = {"seconds": median_seconds(run, seconds), "loglik": float(value), "gradient": flat.tolist()}
        triangles = (
            [blocks[i][np.tril_indices(columns + 1)] for i in np.argsort([*order, 3 * k - 1])] if scoring else []
        )
        results.append(result | {"blocks": np.ravel(triangles).tolist()})
        del run
    print(json.dumps(min(results, key=lambda result: result["seconds"])))


if __name__ == "__main__":
    peer, file, columns, k, copies, precision, curvature, device, seconds = sys.argv[1:]
    main(peer, file, int(columns), int(k), int(copies), precision, curvature == "scoring", device, float(seconds))
