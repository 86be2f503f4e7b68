"""Times one log-likelihood-and-gradient pass in cumix, jax.jit and torch.compile, on the same data, in one run.

Every parameter and the gate are linear in every column, plus intercepts. Times are medians after compilation, and
include bringing the value and the gradient to the host. The three results must agree. On the CPU each pass is also
given as a share of its limit: the time to read its rows, or to do its products, whichever is longer.

A normal case with `,scoring` also sums X'WX for each predictor, as an M-step needs. One with `,observed` sums
the observed information, and has no peers.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from machine import Limits
from numpy.typing import ArrayLike
from peer_pass import PARAMETERS

BLOCK_ROWS = 1_000_000  # Larger data repeats one block, so that it need not travel through a file.
CPU_CASES = [
    *(f"1000000,{shape},{precision}" for shape in ("16,4", "15,4", "17,5") for precision in ("single", "double")),
    *(
        f"1000000,16,4,{precision},none,{family}"
        for family in list(PARAMETERS)[1:]
        for precision in ("single", "double")
    ),
    "128000,256,16,single",
    "128000,256,16,double",
]


@dataclass(frozen=True)
class Case:
    rows: int
    columns: int
    k: int
    precision: str
    curvature: str = "none"
    family: str = "normal"

    @staticmethod
    def parse(text: str) -> "Case":
        rows, columns, k, *rest = text.split(",")
        return Case(int(rows), int(columns), int(k), *rest)

    @property
    def copies(self) -> int:
        return -(-self.rows // BLOCK_ROWS)

    @property
    def baseline(self) -> int:
        """The place among the coefficients of the first logit, which is 0."""
        return PARAMETERS[self.family] * self.k * (self.columns + 1)

    @property
    def predictors(self) -> int:
        return (PARAMETERS[self.family] + 1) * self.k - 1

    @property
    def bytes_read(self) -> int:
        return self.rows * (self.columns + 1) * (4 if self.precision == "single" else 8)


def write_data(case: Case, path: Path) -> None:
    random = np.random.default_rng(1)
    width = case.columns + 1
    coefficients = random.normal(size=case.predictors * width) * 0.5 / np.sqrt(width)
    rows = random.normal(size=(case.rows // case.copies, width))
    if case.family in ("poisson", "negbinomial", "gamma"):
        rows[:, -1] = (random.gamma if case.family == "gamma" else random.poisson)(2, size=len(rows))
    np.concatenate([np.insert(coefficients, case.baseline, 0), rows.ravel()]).tofile(path)


def measure(command: list[str], timeout: float) -> dict[str, Any] | None:
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=timeout, check=True)
    except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
        print(f"{error}\n{str(error.stderr)[-1500:]}", file=sys.stderr)
        return None
    result: dict[str, Any] = json.loads(done.stdout.splitlines()[-1])
    return result


def relative_distance(ours: ArrayLike, theirs: ArrayLike) -> float:
    return float(np.linalg.norm(np.subtract(ours, theirs)) / np.linalg.norm(theirs))


def disagreement(case: Case, ours: dict[str, Any], theirs: dict[str, Any]) -> float:
    a, b = (np.delete(np.array(result["gradient"]), case.baseline) for result in (ours, theirs))
    gaps = [abs(ours["loglik"] / theirs["loglik"] - 1), relative_distance(a, b)]
    return max(gaps + ([relative_distance(ours["blocks"], theirs["blocks"])] if theirs["blocks"] else []))


def run_case(case: Case, options: argparse.Namespace, limits: Limits | None) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "data")
        write_data(case, file)
        words = [str(word) for word in (file, case.columns, case.k, case.copies, case.precision, case.curvature)]
        tail = [options.device, str(options.seconds), case.family]
        ours = measure([str(options.pass_bench), *words, *tail], options.timeout)
        script = [sys.executable, str(Path(__file__).with_name("peer_pass.py"))]
        names = [] if case.curvature == "observed" else options.peers
        peers = {peer: measure([*script, peer, *words, *tail], options.timeout) for peer in names}
    line = f"{case.rows:>9} rows {case.columns:>3} columns K={case.k:<2} {case.family} {case.precision}"
    line += ":" if case.curvature == "none" else f", {case.curvature}:"
    for name, result in {"cumix": ours, **peers}.items():
        line += f"  {name} {1000 * result['seconds']:.2f} ms" if result else f"  {name} FAILED"
    measured = [result for result in peers.values() if result]
    agree = True
    if ours:
        line += f"  | {case.bytes_read / ours['seconds'] / 1e9:.0f} GB/s"
    if ours and options.bandwidth:
        line += f" ({case.bytes_read / ours['seconds'] / options.bandwidth:.0%} of a copy's)"
    if ours and limits and case.curvature == "none":
        operations = 4 * case.rows * (case.columns + 1) * case.predictors
        least = max(case.bytes_read / limits.bandwidth, operations / limits.arithmetic[case.precision])
        line += f", {least / ours['seconds']:.0%} of the limit"
    if ours and measured:
        gap = max(disagreement(case, ours, result) for result in measured)
        agree = gap < (1e-3 if case.precision == "single" else 1e-10)
        line += f", {min(result['seconds'] for result in measured) / ours['seconds']:.1f}x the faster peer"
        line += f", results {'agree to' if agree else 'DIFFER by'} {gap:.0e}"
    print(line, flush=True)
    return agree and ours is not None and len(measured) == len(peers)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CPU_CASES, metavar="ROWS,COLUMNS,K,PRECISION[,CURVATURE[,FAMILY]]")
    parser.add_argument("--pass-bench", type=Path, default=Path(__file__).parents[1] / "build/bench/pass_bench")
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--peers", nargs="*", default=["jax", "torch"], choices=["jax", "torch"])
    parser.add_argument("--seconds", type=float, default=2, help="how long to time each")
    parser.add_argument("--timeout", type=float, default=600, help="for each process, in seconds")
    parser.add_argument("--bandwidth", type=float, help="of the memory, in bytes a second, to compare with")
    options = parser.parse_args()
    limits = Limits.measure() if options.device == "cpu" and not options.bandwidth else None
    if limits:
        print(limits, flush=True)
    outcomes = [run_case(Case.parse(case), options, limits) for case in options.cases]
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
