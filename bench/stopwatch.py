"""Times calls, commands and other processes alike.

A timed process prints `ready` once it has its data. It then repeats its work until it is stopped, and each time prints
the seconds and a log-likelihood, or nan.
"""

import json
import math
import select
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

R_LOOP = """
loglik_of <- function(result) tryCatch(
  if (inherits(result, "starts")) max(sapply(result, loglik_of), na.rm = TRUE)
  else if (is.list(result) && is.numeric(result[["loglik"]])) tail(result[["loglik"]], 1)
  else as.numeric(if (isS4(result)) stats4::logLik(result) else logLik(result))[1], error = function(e) NaN)
cat("ready\\n")
for (turn in 1:100000) {
  set.seed(turn)
  invisible(capture.output({ start <- Sys.time(); result <- work(); end <- Sys.time() }))
  cat(sprintf("%.6f %.6f\\n", as.numeric(end - start, units = "secs"), loglik_of(result)))
}
"""


@dataclass(frozen=True)
class Timing:
    seconds: float
    loglik: float = math.nan
    finished: bool = True  # If not, the seconds are a lower bound, or nan after an error.

    def __str__(self) -> str:
        if math.isnan(self.seconds):
            return "failed"
        return ">" * (not self.finished) + rounded(1000 * self.seconds)


def rounded(value: float) -> str:
    """To three digits, without an exponent."""
    return f"{value:,.{max(0, 2 - math.floor(math.log10(max(value, 1e-3))))}f}"


def median_of(turns: Iterable[Timing]) -> Timing:
    """Takes at least three turns and 0.3 s, unless they take over 1.5 s. The log-likelihood is the median one too."""
    taken: list[Timing] = []
    for turn in turns:
        if not turn.finished:
            return median_of(taken) if taken else turn
        taken.append(turn)
        total = sum(own.seconds for own in taken)
        if total > 1.5 or (len(taken) >= 3 and total > 0.3) or len(taken) == 200:
            break
    seconds = statistics.median_low(turn.seconds for turn in taken)
    return Timing(seconds, statistics.median(turn.loglik for turn in taken))


def turns_of(call: Callable[[], object]) -> Iterator[Timing]:
    while True:
        start = time.perf_counter()
        result = call()
        yield Timing(time.perf_counter() - start, result if isinstance(result, float) else math.nan)


def serve(call: Callable[[], object]) -> None:
    print("ready", flush=True)
    for turn in turns_of(call):
        print(turn.seconds, turn.loglik, flush=True)


def time_call(call: Callable[[], object]) -> Timing:
    return median_of(turns_of(call))


def time_command(command: Sequence[object]) -> Timing:
    """The whole process."""
    words = [str(word) for word in command]
    output = subprocess.PIPE if "--json" in words else subprocess.DEVNULL

    def run() -> object:
        done = subprocess.run(words, stdout=output, stderr=subprocess.DEVNULL, check=True)
        return json.loads(done.stdout)["loglik"] if done.stdout else None

    return time_call(run)


def time_process(command: Sequence[object], limit: float) -> Timing:
    """One turn may take `limit` seconds."""
    words = [str(word) for word in command]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, bufsize=0) as process:

        def turns() -> Iterator[Timing]:
            assert process.stdout
            process.stdout.readline()
            while select.select([process.stdout], [], [], limit)[0]:
                line = process.stdout.readline().replace(b"NA", b"nan")
                seconds, loglik = map(float, line.split()) if line else (math.nan, math.nan)
                yield Timing(seconds, loglik, finished=bool(line))
            yield Timing(limit, finished=False)

        timing = median_of(turns())
        process.kill()
    return timing


def r_command(packages: str, prepare: str, work: str) -> list[str]:
    """`work` is an R expression, whose turns have different seeds."""
    loading = "".join(f"suppressMessages(library({name}))\n" for name in packages.split())
    return ["Rscript", "-e", f"{loading}{prepare}\nwork <- function() {{ {work} }}{R_LOOP}"]
