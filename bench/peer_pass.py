"""Times the pass of pass_bench.cpp in JAX or PyTorch, and prints the same JSON.

    peer_pass.py PEER FILE COLUMNS K COPIES PRECISION CURVATURE DEVICE SECONDS FAMILY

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


PARAMETERS = {"normal": 2, "poisson": 1, "negbinomial": 2, "gamma": 2, "student_t": 3}


class Mixture:
    """`coefficients` has a row for each mean, then for each further parameter in turn, then each logit but the first.

    For counts, y has a second row with the logarithm of its factorial, and for `gamma` its logarithm.
    """

    def __init__(
        self, library: Any, logsumexp: Any, coefficients: Any, x: Any, y: Any, rows_last: bool, family: str = "normal"
    ) -> None:
        count = PARAMETERS[family]
        k = (coefficients.shape[0] + 1) // (count + 1)
        self.library, self.x, self.axis = library, x, 0 if rows_last else 1
        runs = [slice(j * k, (j + 1) * k) for j in range(count + 1)]
        responses = [y] if y.ndim == 1 else [y[0], y[1]]
        if rows_last:
            eta = coefficients[:, 1:] @ x + coefficients[:, :1]
            *parameters, logits = (eta[run] for run in runs)
            responses = [own[None, :] for own in responses]
        else:
            eta = x @ coefficients[:, 1:].T + coefficients[:, 0]
            *parameters, logits = (eta[:, run] for run in runs)
            responses = [own[:, None] for own in responses]
        self.logits = library.concatenate([library.zeros_like(responses[0]), logits], self.axis)
        self.joint = self.logits + getattr(self, family)(*responses, *parameters)
        self.joint_total, self.gate_total = logsumexp(self.joint, self.axis), logsumexp(self.logits, self.axis)

    def lgamma(self, x: Any) -> Any:
        return (self.library if hasattr(self.library, "lgamma") else sys.modules["jax"].lax).lgamma(x)

    def normal(self, y: Any, mean: Any, log_scale: Any) -> Any:
        self.inverse_scale = self.library.exp(-log_scale)
        self.z = (y - mean) * self.inverse_scale
        return -0.5 * self.z * self.z - log_scale - 0.5 * math.log(2 * math.pi)

    def poisson(self, y: Any, log_factorial: Any, log_mean: Any) -> Any:
        return y * log_mean - self.library.exp(log_mean) - log_factorial

    def negbinomial(self, y: Any, log_factorial: Any, log_mean: Any, log_size: Any) -> Any:
        size = self.library.exp(log_size)
        log_total = self.library.log(size + self.library.exp(log_mean))
        ratio = self.lgamma(y + size) - self.lgamma(size) - log_factorial
        return ratio + size * log_size + y * log_mean - (y + size) * log_total

    def gamma(self, y: Any, log_y: Any, log_mean: Any, log_shape: Any) -> Any:
        shape = self.library.exp(log_shape)
        return shape * (log_shape - log_mean + log_y - y * self.library.exp(-log_mean)) - log_y - self.lgamma(shape)

    def student_t(self, y: Any, mean: Any, log_scale: Any, log_df: Any) -> Any:
        df, z = self.library.exp(log_df), (y - mean) * self.library.exp(-log_scale)
        constant = self.lgamma((df + 1) / 2) - self.lgamma(df / 2) - 0.5 * (log_df + math.log(math.pi))
        return constant - log_scale - (df + 1) / 2 * self.library.log1p(z * z / df)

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


def jax_pass(
    coefficients: Array, x: Array, y: Array, copies: int, rows_last: bool, scoring: bool, device: str, family: str
) -> Pass:
    import jax

    jax.config.update("jax_platforms", device)
    jax.config.update("jax_enable_x64", x.dtype == np.float64)
    jax.config.update("jax_default_matmul_precision", "highest")
    jnp = jax.numpy
    data = jnp.tile(jnp.asarray(x), (1, copies) if rows_last else (copies, 1)), jnp.tile(jnp.asarray(y), copies)
    start = jnp.asarray(coefficients)

    def sums(b: Any, x: Any, y: Any) -> tuple[Any, Any]:
        return Mixture(jnp, jax.nn.logsumexp, b, x, y, rows_last, family).sums(scoring)

    compiled = jax.jit(jax.value_and_grad(sums, has_aux=True))

    def run() -> tuple[Any, Any, Any]:
        (value, blocks), gradient = jax.device_get(compiled(start, *data))
        return value, gradient, blocks

    return run


def torch_pass(
    coefficients: Array, x: Array, y: Array, copies: int, rows_last: bool, scoring: bool, device: str, family: str
) -> Pass:
    import torch

    data = (
        torch.tensor(x, device=device).repeat((1, copies) if rows_last else (copies, 1)),
        torch.tensor(y, device=device).tile(copies),
    )
    start = torch.tensor(coefficients, device=device, requires_grad=True)

    def sums(b: Any, x: Any, y: Any) -> tuple[Any, Any]:
        value, blocks = Mixture(torch, torch.logsumexp, b, x, y, rows_last, family).sums(scoring)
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


def read_data(
    file: str, columns: int, k: int, precision: str, family: str = "normal"
) -> tuple[Array, Array, list[int]]:
    """The coefficients as log_likelihood takes them, the rows, and the place in the file of each predictor."""
    width, count = columns + 1, PARAMETERS[family]
    cells = np.fromfile(file).astype(np.float32 if precision == "single" else np.float64)
    lines = np.delete(cells, count * k * width).reshape(-1, width)
    order = [
        *(place for j in range(count) for place in range(j, count * k, count)),
        *range(count * k, count * k + k - 1),
    ]
    return lines[order], lines[len(order) :], order


def prepared(y: Array, family: str) -> Array:
    """With what depends on it alone, which cumix too works out only once."""
    if family in ("normal", "student_t"):
        return y.copy()
    return np.array([y, np.log(y) if family == "gamma" else np.vectorize(math.lgamma)(y + 1)], y.dtype)


def main(
    peer: str,
    file: str,
    columns: int,
    k: int,
    copies: int,
    precision: str,
    scoring: bool,
    device: str,
    seconds: float,
    family: str,
) -> None:
    coefficients, rows, order = read_data(file, columns, k, precision, family)
    baseline = PARAMETERS[family] * k * (columns + 1)
    y = prepared(rows[:, -1], family)
    results = []
    for rows_last in (False, True):
        x = np.ascontiguousarray(rows[:, :-1].T if rows_last else rows[:, :-1])
        make = jax_pass if peer == "jax" else torch_pass
        run = make(coefficients, x, y, copies, rows_last, scoring, device, family)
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
    peer, file, columns, k, copies, precision, curvature, device, seconds, family = sys.argv[1:]
    main(
        peer, file, int(columns), int(k), int(copies), precision, curvature == "scoring", device, float(seconds), family
    )
