"""Checks and times the CUDA engine on a GPU node, from the bundle that `./run gpu-bundle` packs.

summary.txt in the results folder has each outcome, and logs.tar.gz all output. A step that fails or runs out of time
does not stop the others.
"""

import argparse
import json
import os
import shutil
import signal
import subprocess
import sys
import tarfile
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from simulated import write_experts

BUNDLE = Path(__file__).resolve().parents[1]
TOTAL_SECONDS = 460
SANITIZED_TESTS = (
    "*Awkward*:*Forms*:*MixedFamilies*:*Shuffles*:*RowProgram*:*Scoring*:*Extreme*:*BatchesHave*:*NetworksTrain*"
    ":DeviceData.Every*"
)

# The bytes read and written each second by a large copy within the device.
BANDWIDTH = """
import sys, time, torch
device = sys.argv[1]
source = torch.ones(2**29 if device == "cuda" else 2**25, device=device)
target = torch.empty_like(source)
seconds = []
for _ in range(12):
    start = time.perf_counter()
    for _ in range(5):
        target.copy_(source)
    target[0].item()
    seconds.append((time.perf_counter() - start) / 5)
print(8 * source.numel() / sorted(seconds)[6])
"""


class Checker:
    def __init__(self, results: Path, logs: Path, device: str) -> None:
        self.results = results
        self.logs = logs
        self.device = device
        self.deadline = time.monotonic() + TOTAL_SECONDS
        self.failures = 0
        self.lines: list[str] = []
        search = [str(BUNDLE / "lib"), os.environ.get("LD_LIBRARY_PATH", ""), "/usr/local/cuda/lib64"]
        # Only our programs get our libraries: PyTorch and JAX bring their own.
        self.ours = ["env", "LD_LIBRARY_PATH=" + ":".join(filter(None, search))]

    def note(self, line: str, failed: bool = False) -> None:
        self.failures += failed
        self.lines.append(line)
        print(line, flush=True)
        (self.results / "summary.txt").write_text("\n".join(self.lines) + "\n")

    def step(self, name: str, seconds: float, *command: object, show: bool = False) -> str | None:
        """Returns the standard output of a step that succeeded."""
        start = time.monotonic()
        seconds = min(seconds, self.deadline - start)
        if seconds < 3:
            self.note(f"SKIPPED {name}: no time left", failed=True)
            return None
        out_path, error_path = self.logs / f"{name}.out", self.logs / f"{name}.err"
        with out_path.open("w") as out, error_path.open("w") as errors:
            words = ["env", *(str(word) for word in command)]
            process = subprocess.Popen(words, stdout=out, stderr=errors, start_new_session=True)
            try:
                verdict = "ok" if process.wait(seconds) == 0 else "FAILED"
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                verdict = "TIMED OUT"
        printed = out_path.read_text(errors="replace")
        detail = printed if show else ""
        if verdict != "ok":
            detail = printed[-600:] + error_path.read_text(errors="replace")[-600:]
        indented = "".join(f"\n    {line}" for line in detail.splitlines())
        self.note(f"{verdict} {name} ({time.monotonic() - start:.0f} s){indented}", verdict != "ok")
        return printed if verdict == "ok" else None

    def tests(self) -> None:
        """The engine tests, and beside them some of them under each tool of compute-sanitizer."""
        tests = BUNDLE / "bin/cuda_engine_test"
        sanitizer = shutil.which("compute-sanitizer") or "/usr/local/cuda/bin/compute-sanitizer"
        with ThreadPoolExecutor() as pool:
            pool.submit(self.step, "engine-tests", 90, *self.ours, tests, "--gtest_brief=1", show=True)
            for tool in ("memcheck", "racecheck", "initcheck", "synccheck"):
                command = [sanitizer, "--tool", tool, "--error-exitcode", 1, tests, f"--gtest_filter={SANITIZED_TESTS}"]
                pool.submit(self.step, tool, 90, *self.ours, *command)

    def commands(self) -> None:
        simulated = self.logs.parent / "simulated.csv"
        write_experts(simulated, self.rows(200_000), 10, 3)
        models: dict[str, list[object]] = {
            "patent": [BUNDLE / "bench/patent.csv", "--formula=Patents ~ lgRD", "--family=poisson", "--gate=~ RDS"],
            "simulated": [simulated, "--formula=y ~ .", "--gate=~ ."],
        }
        for name, model in models.items():
            found = []
            for label, where in (("reference", "cpu"), ("device", self.device)):
                start = time.perf_counter()
                command = [BUNDLE / "bin/cumix", "fit", *model, "-k", 3, "--device", where, "--json"]
                if printed := self.step(f"fit-{name}-{label}", 20, *self.ours, *command):
                    found.append(json.loads(printed)["loglik"])
                    self.note(f"    on {where}: {time.perf_counter() - start:.2f} s, log-likelihood {found[-1]:.6f}")
            if len(found) == 2 and abs(found[0] - found[1]) > 1e-4:
                self.note(f"FAILED fit-{name}: the devices disagree", failed=True)

    def python(self) -> None:
        """Arrays of PyTorch, JAX and CuPy, and the mixture kernel beside PyTorch's own."""
        start = [f"PYTHONPATH={BUNDLE / 'python'}", sys.executable]
        self.step("python-tests", 90, *start, "-m", "pytest", "-q", BUNDLE / "python/tests", show=True)
        self.step("mixture-kernel", 90, *start, BUNDLE / "bench/mixture_kernel.py", self.device, show=True)

    def gaussians(self) -> None:
        """EM for Gaussian mixtures beside a compiled PyTorch step."""
        start = [f"PYTHONPATH={BUNDLE / 'python'}", sys.executable, BUNDLE / "bench/gaussian_em.py"]
        for rows in (self.rows(200_000), self.rows(5_000_000)):
            self.step(f"gaussians-{rows}", 120, *start, "--pytorch", self.device, "--rows", rows, show=True)

    def networks(self) -> None:
        """Epochs of a mixture density network beside a JAX scan and compiled PyTorch."""
        start = [f"PYTHONPATH={BUNDLE / 'python'}", sys.executable, BUNDLE / "bench/networks.py"]
        self.step("networks", 240, *start, "--device", self.device, "--epochs", 10, show=True)

    def rows(self, on_gpu: int) -> int:
        return on_gpu if self.device == "cuda" else on_gpu // 100

    def script(self, name: str, program: str) -> list[object]:
        """The command for a script of bench/ that starts one of our programs."""
        wrapper = self.logs.parent / program
        wrapper.write_text(f"#!/bin/sh\nexec env '{self.ours[1]}' '{BUNDLE / 'bin' / program}' \"$@\"\n")
        wrapper.chmod(0o755)
        option = "--" + program.replace("_", "-")
        return [sys.executable, BUNDLE / "bench" / name, option, wrapper, "--device", self.device, "--seconds", 0.3]

    def time_passes(self, name: str, cases: list[tuple[int, str]], *options: object) -> None:
        words = [f"{self.rows(rows)},{rest}" for rows, rest in cases]
        self.step(name, 60 * len(cases), *self.script("passes.py", "pass_bench"), *words, *options, show=True)

    def narrow(self) -> None:
        bandwidth = self.step("copy-bytes-a-second", 30, sys.executable, "-c", BANDWIDTH, self.device, show=True)
        options = ["--bandwidth", bandwidth.strip()] if bandwidth else []
        self.time_passes("narrow", [(50_000_000, "16,4,single"), (50_000_000, "16,4,double")], *options)

    def wide(self) -> None:
        self.time_passes("wide", [(10_000_000, "32,8,single"), (1_000_000, "256,16,single")])

    def scoring(self) -> None:
        self.time_passes("scoring", [(1_000_000, "40,4,double,scoring"), (200_000, "200,4,double,scoring")])

    def epochs(self) -> None:
        self.step("epochs", 120, *self.script("epochs.py", "epoch_bench"), show=True)

    def fits(self) -> None:
        for rows, columns, k in ((100_000, 10, 3), (10_000_000, 10, 3), (1_000_000, 40, 4)):
            command = [BUNDLE / "bin/fit_bench", self.rows(rows), columns, k, "double", 0]
            command += ["cuda"] if self.device == "cuda" else []
            self.step(f"fit-{rows}-{columns}-{k}", 60, *self.ours, *command, show=True)


PARTS = ["tests", "commands", "python", "narrow", "gaussians", "epochs", "networks", "fits", "scoring", "wide"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, metavar="DIR")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"by default all of: {' '.join(PARTS)}")
    parser.add_argument("--rehearse", action="store_true", help="put the CPU in the GPU's place, with small data")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}; choose from {', '.join(PARTS)}")
    options.results.mkdir(parents=True, exist_ok=True)
    device = "cpu" if options.rehearse else "cuda"
    with tempfile.TemporaryDirectory() as scratch:
        logs = Path(scratch, "logs")
        logs.mkdir()
        checker = Checker(options.results, logs, device)
        checker.note(f"commit {(BUNDLE / 'commit').read_text().strip()}{', rehearsed on the CPU' * options.rehearse}")
        checker.step("card", 15, "nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader", show=True)
        devices = checker.step("devices", 30, *checker.ours, BUNDLE / "bin/cumix", "devices", show=True)
        if "cuda:" not in (devices or ""):
            checker.note("no GPU: the engine tests skip their cases, and so show nothing")
        for part in options.parts or PARTS:
            getattr(checker, part)()
        checker.note(f"{checker.failures} steps did not pass")
        with tarfile.open(options.results / "logs.tar.gz", "w:gz") as archive:
            archive.add(logs, "logs")
    return 1 if checker.failures else 0


if __name__ == "__main__":
    sys.exit(main())
