"""Times the epoch of epoch_bench.cpp as a jitted JAX scan, and prints the same JSON.

    peer_epoch.py FILE ORDER COLUMNS K BATCH RATE DEVICE SECONDS

The scan is tried with rows along either axis, with the rows gathered before it or in each step, and rolled or unrolled;
the fastest counts. Likewise for the loss of all rows. It is handed its shuffle, and does not check for steps to undo.
"""

import itertools
import json
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np
from peer_pass import Mixture, median_seconds, read_data

MEMORY = 0.9
EPSILON = 1e-7


def make_epoch(batch: int, rate: float, rows_last: bool, gathers_first: bool, unroll: int) -> Callable[..., Any]:
    jnp = jax.numpy

    def loss(coefficients: Any, x: Any, y: Any) -> Any:
        return -Mixture(jnp, jax.nn.logsumexp, coefficients, x, y, rows_last).log_likelihood() / batch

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

    def steps_in(form: tuple[bool, bool, int]) -> Callable[[], Any]:
        epoch = make_epoch(batch, rate, *form)
        return lambda: epoch(start, x, y, shuffled)[0]

    def loss_in(rows_last: bool) -> Callable[[Any], Any]:
        stored = x.T if rows_last else x
        compiled = jax.jit(lambda b, x, y: Mixture(jnp, jax.nn.logsumexp, b, x, y, rows_last).log_likelihood())
        return lambda b: compiled(b, stored, y)

    def timed(run: Callable[[], Any], duration: float) -> float:
        return median_seconds(lambda: jax.device_get(run()), duration)

    forms = itertools.product((False, True), (False, True), (1, 4))
    steps = min(map(steps_in, forms), key=lambda run: timed(run, seconds / 4))
    loss = min(map(loss_in, (False, True)), key=lambda run: timed(partial(run, start[0]), seconds / 4))
    result = {
        "steps": timed(steps, seconds),
        "with_loss": timed(lambda: loss(steps()), seconds),
        "loglik": float(loss(steps())),
        "theta": np.asarray(steps(), dtype=float)[np.argsort(lines)].ravel().tolist(),
    }
    print(json.dumps(result))


if __name__ == "__main__":
    words = sys.argv[1:]
    main(words[0], words[1], int(words[2]), int(words[3]), int(words[4]), float(words[5]), words[6], float(words[7]))
