"""Trains the mixture density network of networks.py with a peer, and prints JSON: the median time of an epoch after
compilation, and the mean loss after so many epochs.

    peer_network.py PEER DATA.npy BATCH EPOCHS DEVICE

JAX runs an epoch as one jitted scan, rolled or unrolled. PyTorch compiles the whole step, Adam included, and on a GPU
replays it as a CUDA graph. The fastest form counts. Neither is charged for its shuffle.
"""

import itertools
import json
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from networks import RATE, WIDTHS, K

Epoch = Callable[[np.ndarray], float]


def first_weights(inputs: int) -> list[np.ndarray]:
    random = np.random.default_rng(1)
    weights = []
    for fan_in, units in itertools.pairwise([inputs, *WIDTHS, 3 * K]):
        weights += [random.normal(size=(fan_in, units)) * np.sqrt(2 / fan_in), np.zeros(units)]
    weights[-2] *= 0.1
    weights[-1][:K] = np.linspace(-1, 1, K)
    return [array.astype(np.float32) for array in weights]


def mean_loss(xp: Any, relu: Any, logsumexp: Any, weights: list[Any], rows: Any) -> Any:
    hidden = rows[:, :-1]
    for matrix, bias in zip(weights[:-2:2], weights[1:-2:2], strict=True):
        hidden = relu(hidden @ matrix + bias)
    out = hidden @ weights[-2] + weights[-1]
    mu, log_sigma, logits = out[:, :K], out[:, K : 2 * K], out[:, 2 * K :]
    joint = logits - log_sigma - 0.5 * ((rows[:, -1:] - mu) * xp.exp(-log_sigma)) ** 2
    return (logsumexp(logits, 1) - logsumexp(joint, 1)).mean() + 0.5 * float(np.log(2 * np.pi))


def adam(xp: Any, steps: Any, weight: Any, first: Any, second: Any, gradient: Any) -> tuple[Any, Any, Any]:
    first, second = 0.9 * first + 0.1 * gradient, 0.999 * second + 0.001 * gradient * gradient
    move = RATE / (1 - 0.9**steps) * first / (xp.sqrt(second / (1 - 0.999**steps)) + 1e-8)
    return weight - move, first, second


def jax_epochs(data: np.ndarray, batch: int, device: str) -> list[tuple[Epoch, Callable[[], float]]]:
    import jax

    jax.config.update("jax_platforms", device)
    jax.config.update("jax_default_matmul_precision", "highest")
    jnp = jax.numpy
    rows = jnp.asarray(data)

    def loss(weights: list[Any], rows: Any) -> Any:
        return mean_loss(jnp, jax.nn.relu, jax.nn.logsumexp, weights, rows)

    def step(state: Any, rows: Any) -> tuple[Any, None]:
        steps, *arrays = state
        moved = [adam(jnp, steps, *own) for own in zip(*arrays, jax.grad(loss)(arrays[0], rows), strict=True)]
        return (steps + 1, *map(list, zip(*moved, strict=True))), None

    def form(unroll: int) -> tuple[Epoch, Callable[[], float]]:
        weights = [jnp.asarray(array) for array in first_weights(data.shape[1] - 1)]
        state = [(jnp.float32(1), weights, *([jnp.zeros_like(array) for array in weights] for _ in range(2)))]
        scan = jax.jit(lambda state, rows, order: jax.lax.scan(step, state, rows[order], unroll=unroll)[0])

        def epoch(order: np.ndarray) -> float:
            batches = jax.block_until_ready(jnp.asarray(order.reshape(-1, batch)))
            start = time.perf_counter()
            state[0] = jax.block_until_ready(scan(state[0], rows, batches))
            return time.perf_counter() - start

        return epoch, lambda: float(loss(state[0][1], rows))

    return [form(1), form(4)]


def torch_epochs(data: np.ndarray, batch: int, device: str) -> list[tuple[Epoch, Callable[[], float]]]:
    import torch

    torch.set_flush_denormal(True)
    rows = torch.tensor(data, device=device)
    weights = [torch.tensor(array, device=device) for array in first_weights(data.shape[1] - 1)]
    firsts, seconds = ([torch.zeros_like(array) for array in weights] for _ in range(2))
    steps = torch.ones((), device=device)
    batch_rows = rows[:batch].clone()

    def loss(weights: list[Any], rows: Any) -> Any:
        return mean_loss(torch, torch.relu, torch.logsumexp, weights, rows)

    def plain_step() -> None:
        for *state, gradient in zip(weights, firsts, seconds, torch.func.grad(loss)(weights, batch_rows), strict=True):
            for old, new in zip(state, adam(torch, steps, state[0], state[1], state[2], gradient), strict=True):
                old.copy_(new)
        steps.add_(1)

    step = torch.compile(plain_step, fullgraph=True)
    run: Callable[[], object] = step
    if device == "cuda":
        step()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            step()
        run = graph.replay

    def epoch(order: np.ndarray) -> float:
        positions = torch.tensor(order, device=device)
        start = time.perf_counter()
        for own in rows[positions].split(batch):
            batch_rows.copy_(own)
            run()
        steps.item()
        return time.perf_counter() - start

    return [(epoch, lambda: float(loss(weights, rows)))]


def main(peer: str, file: str, batch: int, epochs: int, device: str) -> None:
    data = np.load(file)
    results = []
    for epoch, loss in {"jax": jax_epochs, "torch": torch_epochs}[peer](data, batch, device):
        random = np.random.default_rng(2)
        times = [epoch(random.permutation(len(data)).astype(np.int32)) for _ in range(epochs)]
        results.append({"seconds": statistics.median(times[1:]), "loss": loss()})
    print(json.dumps(min(results, key=lambda result: result["seconds"])))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]), int(sys.argv[4]), sys.argv[5])
