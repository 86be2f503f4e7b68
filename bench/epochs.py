"""Times one RMSprop epoch in cumix and as a jitted JAX scan, on the same data and batches, in one run.

The model is that of passes.py, in single precision. Each side is timed for the steps alone, and again with the loss of
all rows after them, which a fit needs. Times are medians after compilation. After one epoch from the same start, the
coefficients and the log-likelihoods must agree.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from passes import Case, measure, relative_distance, write_data

RATE = 0.001


def run_batch(case: Case, batch: int, options: argparse.Namespace) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "data")
        write_data(case, file)
        arguments = (file, Path(folder, "order"), case.columns, case.k, batch, RATE, options.device, options.seconds)
        words = [str(argument) for argument in arguments]
        ours = measure([str(options.epoch_bench), *words], options.timeout)
        script = Path(__file__).with_name("peer_epoch.py")
        theirs = ours and measure([sys.executable, str(script), *words], options.timeout)
    line = f"{case.rows} rows {case.columns} columns K={case.k} batch {batch:>4}:"
    if not ours or not theirs:
        print(f"{line}  {'jax' if ours else 'cumix'} FAILED", flush=True)
        return False
    gap = max(relative_distance(ours["theta"], theirs["theta"]), abs(ours["loglik"] / theirs["loglik"] - 1))
    agree = gap < 1e-3
    for key, name in (("steps", "steps"), ("with_loss", "with the loss")):
        line += f"  {name}: cumix {1000 * ours[key]:.2f} ms, jax {1000 * theirs[key]:.2f} ms"
        line += f", {theirs[key] / ours[key]:.1f}x |"
    line += f"  results {'agree to' if agree else 'DIFFER by'} {gap:.0e}"
    print(line, flush=True)
    return agree


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("batches", nargs="*", type=int, default=[32, 1024], metavar="BATCH")
    parser.add_argument("--rows", type=int, default=102_400, help="a multiple of each batch size, up to a million")
    parser.add_argument("--columns", type=int, default=16)
    parser.add_argument("-k", type=int, default=4)
    parser.add_argument("--epoch-bench", type=Path, default=Path(__file__).parents[1] / "build/bench/epoch_bench")
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--seconds", type=float, default=2, help="how long to time each")
    parser.add_argument("--timeout", type=float, default=600, help="for each process, in seconds")
    options = parser.parse_args()
    case = Case(options.rows, options.columns, options.k, "single")
    if case.copies > 1 or any(case.rows % batch for batch in options.batches):
        parser.error("--rows must be a multiple of each batch size, up to a million")
    outcomes = [run_batch(case, batch, options) for batch in options.batches]
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
