"""Times passes and whole fits of 1M and 10M rows: in memory, out of core, and on two ranks."""

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from simulated import write_experts
from whole_fit import fit_command, output_of

MPIRUN = ["mpirun", "--allow-run-as-root", "--use-hwthread-cpus", "-n", "2"]
LIMIT = 64 << 20
LEAST_SCALING = 1.8
MOST_SLOWING = 1.5


def time_passes(program: Path, data: Path) -> bool:
    commands: list[list[object]] = [
        [program, data, 1, 0],
        [*MPIRUN, program, data, 1, 0, "mpi"],
        [program, data, 1, LIMIT],
    ]
    turns = [[float(output_of(*command)) for command in commands] for _ in range(3)]
    one, two, mapped = (statistics.median(times) for times in zip(*turns, strict=True))
    print(
        f"  a pass: {1e3 * one:.1f} ms; on two ranks {one / two:.2f}x as fast; out of core {mapped / one:.2f}x as long"
    )
    return bool(one / two >= LEAST_SCALING and mapped / one <= MOST_SLOWING)


def anonymous_bytes(process: int) -> int:
    """Of a process that has no children, or else of the largest of them."""
    try:
        children = Path(f"/proc/{process}/task/{process}/children").read_text().split()
        found = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    except OSError:
        return 0
    return max((anonymous_bytes(int(child)) for child in children), default=int(found[1]) << 10 if found else 0)


def time_fit(label: str, command: list[object]) -> int:
    """Returns the peak of anonymous memory."""
    peak = 0
    start = time.perf_counter()
    with subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, anonymous_bytes(process.pid))
            time.sleep(0.005)
    if process.returncode != 0:
        raise RuntimeError(f"the fit {label} failed")
    print(f"  a whole fit {label}: {time.perf_counter() - start:.1f} s, {peak / 1e6:.0f} MB", flush=True)
    return peak


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[1] / "build")
    build = parser.parse_args().build
    outcomes = []
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "data.csv")
        write_experts(data, 10**6, 10, 3)
        rows = data.read_text().partition("\n")[2]
        for millions, more in ((1, 0), (10, 9)):
            with data.open("a") as file:
                file.writelines([rows] * more)
            print(f"{millions}M rows, 10 columns, {data.stat().st_size / 1e6:.0f} MB")
            outcomes.append(time_passes(build / "bench/large_bench", data))
            command = fit_command(build / "cumix", data, 3)
            time_fit("in memory", command)
            time_fit("on two ranks", [*MPIRUN, *command])
            outcomes.append(time_fit("out of core", [*command, "--memory-limit", LIMIT]) < LIMIT)
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
