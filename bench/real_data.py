"""Times the whole `cumix fit` process on real data sets, beside the fitting call of an R package.

real_data.json has the models. A peer with random starts makes five, and the others one call. The aim is to be no slower
than the peer, or than 20 ms if that is longer, at a log-likelihood no lower. That of a smooth depends on how its
strength is chosen, so it is not compared.
"""

import json
import math
import sys
from pathlib import Path

from stopwatch import Timing, r_command, time_command, time_process
from whole_fit import chosen_program

ROOT = Path(__file__).resolve().parents[1]
LEAST_SECONDS = 0.02


def time_peer(case: dict[str, str]) -> Timing:
    read = f"d <- read.csv('{ROOT / case['data']}', stringsAsFactors = TRUE)"
    starts = 5 if case["call"].startswith(("flexmix(", "mixtools")) else 1
    work = f"structure(lapply(1:{starts}, function(start) try({case['call']})), class = 'starts')"
    return time_process(r_command(case["package"], read, work), 10)


def main() -> int:
    cumix = chosen_program(__doc__)
    print("| model | cumix, ms | peer | ms | log-likelihood gained | met |\n|---|---|---|---|---|---|")
    missed = 0
    for case in json.loads(Path(__file__).with_suffix(".json").read_text()):
        ours = time_command([cumix, "fit", ROOT / case["data"], *case["options"], "--json"])
        theirs = time_peer(case) if case["call"] else None
        gain = ours.loglik - theirs.loglik if theirs and case["package"] != "mgcv" else math.nan
        shown = f"{gain:+.2f}" if math.isfinite(gain) else ""
        met = theirs is None or (ours.seconds <= max(theirs.seconds, LEAST_SECONDS) and not gain < -0.01)
        missed += not met
        verdict = "" if theirs is None else "yes" if met else "no"
        print(f"| {case['name']} | {ours} | {case['package']} | {theirs or ''} | {shown} | {verdict} |", flush=True)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
