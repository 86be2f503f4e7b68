"""Times calls through Python beside the same calls through C++, in turns, and then a small fit and the import."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
from simulated import draw_experts

import cumix

ROOT = Path(__file__).resolve().parents[1]
ROWS, COLUMNS = 1_000_000, 10

SMALL = f"""
import time
start = time.perf_counter()
import cumix
imported = time.perf_counter()
cumix.fit({str(ROOT / "examples/data/patent.csv")!r}, "Patents ~ lgRD", family="poisson", gate="~ RDS", k=3).loglik
print(imported - start, time.perf_counter() - imported)
"""


def compare(server: "subprocess.Popen[str]", name: str, turns: int, call: Callable[[], float]) -> None:
    assert server.stdin and server.stdout
    native, ours = [], []
    for _ in range(turns):
        print(name, file=server.stdin, flush=True)
        seconds, expected = map(float, server.stdout.readline().split())
        native.append(seconds)
        start = time.perf_counter()
        result = call()
        ours.append(time.perf_counter() - start)
        if result != expected:
            sys.exit(f"{name}: Python gives {result}, and C++ {expected}")
    extra = median(own / other for own, other in zip(ours, native, strict=True)) - 1
    print(f"{name:<9} C++ {1e3 * median(native):7.2f} ms   Python {1e3 * median(ours):7.2f} ms   {extra:+.1%}")


def main() -> None:
    y, x = draw_experts(ROWS, COLUMNS, 3)
    data = pd.DataFrame({"y": y} | {f"x{j + 1}": x[:, j] for j in range(COLUMNS)})
    fit = cumix.fit(data, "y ~ .", k=3, gate="~ .")
    objective = cumix.Objective(data, "y ~ .", k=3, gate="~ .")
    theta = np.full(objective.size, 0.1)
    with tempfile.NamedTemporaryFile() as file:
        data.to_numpy().T.tofile(file.name)
        command = [str(ROOT / "build/bench/call_bench"), file.name, str(ROWS), str(COLUMNS + 1)]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
            compare(server, "fit", 21, lambda: cumix.fit(data, "y ~ .", k=3, gate="~ .", progress=False).loglik)
            compare(server, "predict", 101, lambda: float(fit.predict(data).iat[0, 0]))
            compare(server, "gradient", 301, lambda: objective.value_and_gradient(theta)[0])
    runs = [subprocess.check_output([sys.executable, "-c", SMALL], text=True).split() for _ in range(11)]
    for name, seconds in zip(("import cumix", "the first patent fit"), zip(*runs, strict=True), strict=True):
        print(f"{name}, in a new process: {1e3 * median(map(float, seconds)):.0f} ms")


if __name__ == "__main__":
    main()
