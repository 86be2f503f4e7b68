"""Times the training of a mixture density network in cumix, as a jitted JAX scan and in compiled PyTorch, in one run.

All three train a 64-64-32 ReLU network that gives the means, scales and weights of 5 normal components, in single
precision, by Adam at a constant rate. Each time is the median epoch, for the peers after compilation. That of cumix
also holds its shuffle and the loss of a subsample. Beside it stands a whole `fit` call over its number of epochs, with
loading, the start and the summary. The losses after those epochs must be alike; the starts and the shuffles differ.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from passes import measure

WIDTHS = (64, 64, 32)
K = 5
RATE = 0.001


def simulate(rows: int, inputs: int) -> np.ndarray:
    """Two curved branches, with the standardised response in the last column."""
    random = np.random.default_rng(1)
    x = random.normal(size=(rows, inputs))
    u, v = (x @ random.normal(size=(inputs, 2)) / np.sqrt(inputs)).T
    y = np.where(random.logistic(size=rows) < v, np.sin(2 * u), 2 - u * v) + 0.3 * random.normal(size=rows)
    return np.column_stack([x, (y - y.mean()) / y.std()]).astype(np.float32)


def time_cumix(data: np.ndarray, batch: int, options: argparse.Namespace) -> dict[str, float]:
    import cumix

    columns = {f"x{j}": data[:, j] for j in range(data.shape[1] - 1)} | {"y": data[:, -1]}
    network = ",".join(map(str, WIDTHS)) + ",dropout=0,decay=0"
    model: dict[str, Any] = {"k": K, "params": ["sigma ~ body(.)"], "gate": "~ body(.)", "networks": {"body": network}}
    training: dict[str, Any] = {"batch_size": batch, "learning_rate": RATE, "schedule": "constant", "patience": 0}
    starts: dict[str, float] = {}

    def note(stage: str, _fraction: float) -> None:
        if stage.startswith("epoch"):
            starts.setdefault(stage, time.perf_counter())

    resources: dict[str, Any] = {
        "epochs": options.epochs,
        "validation_split": 0,
        "device": options.device,
        "progress": note,
    }
    for _ in range(2):  # The first call also starts the device.
        starts.clear()
        start = time.perf_counter()
        fit = cumix.fit(columns, "y ~ body(.)", **model, **training, **resources)
        whole = time.perf_counter() - start
    seconds = float(np.median(np.diff(list(starts.values()))))
    return {"seconds": seconds, "whole": whole / options.epochs, "loss": -fit.loglik / len(data)}


def run_batch(file: Path, batch: int, options: argparse.Namespace) -> bool:
    peer = [sys.executable, str(Path(__file__).with_name("peer_network.py"))]
    words = [str(word) for word in (file, batch, options.epochs, options.device)]
    found = {name: result for name in ("jax", "torch") if (result := measure([*peer, name, *words], options.timeout))}
    if len(found) < 2:
        print(f"batch {batch:>4}:  a peer FAILED", flush=True)
        return False
    ours = time_cumix(np.load(file), batch, options)
    line = ", ".join(
        f"{name} {1000 * own['seconds']:.1f} ms (loss {own['loss']:.3f})"
        for name, own in ({"cumix": ours} | found).items()
    )
    alike = ours["loss"] < max(own["loss"] for own in found.values()) + 0.1
    fastest = min(own["seconds"] for own in found.values())
    line += f": {fastest / ours['seconds']:.1f}x, and the whole fit {fastest / ours['whole']:.1f}x"
    print(f"batch {batch:>4}:  {line}{'' if alike else '  the loss is WORSE'}", flush=True)
    return bool(alike)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("batches", nargs="*", type=int, default=[32, 256, 4096], metavar="BATCH")
    parser.add_argument("--rows", type=int, default=102_400, help="a multiple of each batch size")
    parser.add_argument("--inputs", type=int, default=8)
    parser.add_argument("--epochs", type=int, default=20)
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--timeout", type=float, default=600, help="for each process, in seconds")
    options = parser.parse_args()
    if any(options.rows % batch for batch in options.batches) or options.epochs < 2:
        parser.error("--rows must be a multiple of each batch size, and --epochs at least 2")
    print(f"An epoch of {options.rows} rows with {options.inputs} inputs, on {options.device}")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "data.npy")
        np.save(file, simulate(options.rows, options.inputs))
        outcomes = [run_batch(file, batch, options) for batch in options.batches]
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
