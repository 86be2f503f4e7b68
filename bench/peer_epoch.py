"""Times the epoch of epoch_bench.cpp as a jitted JAX scan, and prints the same JSON.

    peer_epoch.py FILE ORDER COLUMNS K BATCH RATE DEVICE SECONDS

The scan is tried with rows along either axis, with the rows gathered before it or in each step, and rolled or unrolled;
the fastest counts. It is handed its shuffle, does not check for steps to undo, and makes no pass at the end.
"""

import itertools
import json
import sys
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from peer_pass import log_likelihood, median_seconds, read_data

MEMORY = 0.9
EPSILON = 1e-7


def make_epoch(batch: int, rate: float, rows_last: bool, gathers_first: bool, unroll: int) -> Callable[..., Any]:
    jnp = jax.numpy

    def loss(coefficients: Any, x: Any, y: Any) -> Any:
        return -log_likelihood(jnp, jax.nn.logsumexp, coefficients, x, y, rows_last) / batch

    def epoch(state: Any, x: Any, y: Any, order: Any) -> Any:
        def gather(rows: Any) -> tuple[Any, Any]:
            own_x, own_y = (array.at[rows].get(mode="promise_in_bounds", unique_indices=True) for array in (x, y))
            return jnp.swapaxes(own_x, -1, -2) if rows_last else own_x, own_y

        def step(state: Any, given: Any) -> tuple[Any, None]:
            coefficients, squares = state
            gradient = jax.grad(loss)(coefficients, *(given if gathers_first else gather(given)))
            squares = MEMORY * squares + (1 - MEMORY) * gradient * gradient
            return (coefficients - rate * gradient / (jnp.sqrt(squares) + EPSILON), squares), None

        batches = order.reshape(-1, batch)
        return jax.lax.scan(step, state, gather(batches) if gathers_first else batches, unroll=unroll)[0]

    compiled: Callable[..., Any] = jax.jit(epoch)
    return compiled


def main(file: str, order: str, columns: int, k: int, batch: int, rate: float, device: str, seconds: float) -> None:
    jax.config.update("jax_platforms", device)
    jax.config.update("jax_default_matmul_precision", "highest")
    jnp = jax.numpy
    coefficients, rows, lines = read_data(file, columns, k, "single")
    x, y = jnp.asarray(rows[:, :-1]), jnp.asarray(rows[:, -1])
    start = jnp.asarray(coefficients), jnp.zeros_like(coefficients)
    shuffled = jnp.asarray(np.fromfile(order, dtype=np.int64).astype(np.int32))

    def runner(form: tuple[bool, bool, int]) -> Callable[[], tuple[Any, Any]]:
        epoch = make_epoch(batch, rate, *form)
        return lambda: jax.device_get(epoch(start, x, y, shuffled))

    runners = [runner(form) for form in itertools.product((False, True), (False, True), (1, 4))]
    fastest = min(runners, key=lambda run: median_seconds(run, seconds / 4))
    trained = fastest()[0]
    result = {
        "seconds": median_seconds(fastest, seconds),
        "loglik": float(log_likelihood(jnp, jax.nn.logsumexp, trained, x, y, False)),
        "theta": np.asarray(trained, dtype=float)[np.argsort(lines)].ravel().tolist(),
    }
    print(json.dumps(result))


if __name__ == "__main__":
    words = sys.argv[1:]
    main(words[0], words[1], int(words[2]), int(words[3]), int(words[4]), float(words[5]), words[6], float(words[7]))
