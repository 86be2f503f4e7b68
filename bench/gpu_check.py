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
SANITIZED_TESTS = "*Awkward*:*MixedFamilies*:*Shuffles*:*RowProgram*:*Scoring*:*Extreme*:*BatchesHave*"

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
    def __init__(self, results: Path, logs: Path) -> None:
        self.results = results
        self.logs = logs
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

    def engine_tests(self, has_gpu: bool) -> None:
        tests = BUNDLE / "bin/cuda_engine_test"
        if not has_gpu:
            self.note("no GPU: the engine tests below skip their cases, and so show nothing")
        self.step("engine-tests", 60, *self.ours, tests, "--gtest_brief=1", show=True)
        sanitizer = shutil.which("compute-sanitizer") or "/usr/local/cuda/bin/compute-sanitizer"

        def sanitize(tool: str) -> None:
            options = ["--tool", tool, "--error-exitcode", 1]
            self.step(tool, 75, *self.ours, sanitizer, *options, tests, f"--gtest_filter={SANITIZED_TESTS}")

        with ThreadPoolExecutor() as pool:
            list(pool.map(sanitize, ["memcheck", "racecheck", "initcheck", "synccheck"]))

    def whole_fits(self, device: str, rows: int) -> None:
        simulated = self.logs.parent / "simulated.csv"
        write_experts(simulated, rows, 10, 3)
        models: dict[str, list[object]] = {
            "patent": [BUNDLE / "bench/patent.csv", "--formula=Patents ~ lgRD", "--family=poisson", "--gate=~ RDS"],
            "simulated": [simulated, "--formula=y ~ .", "--gate=~ ."],
        }
        for name, model in models.items():
            found = []
            for label, where in (("reference", "cpu"), ("device", device)):
                start = time.perf_counter()
                command = [BUNDLE / "bin/cumix", "fit", *model, "-k", 3, "--device", where, "--json"]
                if printed := self.step(f"fit-{name}-{label}", 20, *self.ours, *command):
                    found.append(json.loads(printed)["loglik"])
                    self.note(f"    on {where}: {time.perf_counter() - start:.2f} s, log-likelihood {found[-1]:.6f}")
            if len(found) == 2 and abs(found[0] - found[1]) > 1e-4:
                self.note(f"FAILED fit-{name}: the devices disagree", failed=True)

    def passes(self, device: str, rows: int) -> None:
        wrapper = self.logs.parent / "pass_bench"
        wrapper.write_text(f"#!/bin/sh\nexec env '{self.ours[1]}' '{BUNDLE / 'bin/pass_bench'}' \"$@\"\n")
        wrapper.chmod(0o755)
        bandwidth = self.step("copy-bytes-a-second", 30, sys.executable, "-c", BANDWIDTH, device, show=True)
        common = [sys.executable, BUNDLE / "bench/passes.py", "--pass-bench", wrapper, "--device", device]
        common += ["--seconds", 0.5, *(["--bandwidth", bandwidth.strip()] if bandwidth else [])]
        narrow, wide = f"{rows},16,4", f"{rows // 200},256,16,single"
        self.step("pass-single", 150, *common, f"{narrow},single", show=True)
        others = [f"{rows},17,4,single", f"{rows},16,8,single", f"{rows // 5},32,8,single"]
        self.step("pass-other-shapes", 40, *common, *others, "--peers", show=True)
        self.step("pass-double", 120, *common, f"{narrow},double", show=True)
        self.step("pass-wide", 120, *common, wide, show=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, metavar="DIR")
    parser.add_argument("--rehearse", action="store_true", help="put the CPU in the GPU's place, with small data")
    options = parser.parse_args()
    options.results.mkdir(parents=True, exist_ok=True)
    device = "cpu" if options.rehearse else "cuda"
    with tempfile.TemporaryDirectory() as scratch:
        logs = Path(scratch, "logs")
        logs.mkdir()
        checker = Checker(options.results, logs)
        checker.note(f"commit {(BUNDLE / 'commit').read_text().strip()}{', rehearsed on the CPU' * options.rehearse}")
        checker.step("card", 15, "nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader", show=True)
        has_gpu = "cuda:" in (
            checker.step("devices", 30, *checker.ours, BUNDLE / "bin/cumix", "devices", show=True) or ""
        )
        checker.engine_tests(has_gpu)
        checker.whole_fits(device, 20_000 if options.rehearse else 500_000)
        checker.passes(device, 200_000 if options.rehearse else 50_000_000)
        checker.note(f"{checker.failures} steps did not pass")
        with tarfile.open(options.results / "logs.tar.gz", "w:gz") as archive:
            archive.add(logs, "logs")
    return 1 if checker.failures else 0


if __name__ == "__main__":
    sys.exit(main())
