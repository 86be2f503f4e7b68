import os
import re
import resource
import signal
import subprocess
from pathlib import Path

import pytest

LIMIT = 32 << 20


@pytest.fixture(scope="module")
def large(cumix, tmp_path_factory):
    """Ten times the limit."""
    path = tmp_path_factory.mktemp("data") / "large.csv"
    frame = cumix.frame(50_000)[["y", "x", "w", "kind", "id"]]
    frame = frame.assign(**{f"z{j}": frame["y"].sample(frac=1, random_state=j).to_numpy() / 7 for j in range(6)})
    block = frame.to_csv(index=False, header=False)
    with path.open("w") as file:
        file.write(",".join(frame.columns) + "\n")
        file.writelines([block] * (10 * LIMIT // len(block) + 1))
    yield path
    path.unlink()


def peak_of(command, field, **options):
    """The most that a line of the process's status shows while it runs."""
    peak = 0
    with subprocess.Popen(command, **options) as process:
        while process.poll() is None:
            found = re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
            peak = max(peak, int(found[1]) << 10 if found else 0)
    assert process.returncode == 0
    return peak


@pytest.mark.parametrize("options", [(), ("--group", "id")])
def test_a_file_of_ten_times_the_limit_is_fitted_inside_it(cumix, large, tmp_path, options):
    words = ("fit", large, "--formula", "y ~ . - id", "--starts", "2", "--threads", "2", *options)
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    with (tmp_path / "summary").open("w") as summary:
        command = cumix.words(*words, "--memory-limit", LIMIT)
        assert 0 < peak_of(command, "RssAnon", stdout=summary, env=os.environ | {"TMPDIR": scratch}) < LIMIT
    assert not list(scratch.iterdir())
    assert (tmp_path / "summary").read_text() == cumix.output(*words)


def test_predictions_stream(cumix, large, table, tmp_path):
    model = tmp_path / "model.json"
    cumix.output("fit", table, "--formula", "y ~ x + w + kind", "--starts", "2", "-o", model)
    with (tmp_path / "out.csv").open("w") as out:
        command = cumix.words("predict", model, large, "--what", "mean,posterior", "--threads", "2")
        assert peak_of(command, "VmHWM", stdout=out) < 2 * LIMIT
    lines = (tmp_path / "out.csv").read_text().splitlines()
    with large.open() as file:
        assert len(lines) == sum(1 for _ in file)
    assert lines[1:50_001] == lines[-50_000:]


def test_a_full_disk_is_named_and_spares_the_earlier_model(cumix, table, tmp_path):
    def allow_only_small_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    (tmp_path / "model.json").write_text("earlier")
    words = ("fit", table, *cumix.model, "-o", tmp_path / "model.json")
    for options, cause in [(("--memory-limit", "32M"), "TMPDIR"), (("--checkpoint", tmp_path / "state"), "checkpoint")]:
        assert cause in cumix.refusal(*words, *options, status=1, preexec_fn=allow_only_small_files)
    assert (tmp_path / "model.json").read_text() == "earlier"
    assert cumix.fit(table, *cumix.model, "--checkpoint", tmp_path / "state") == cumix.fit(table, *cumix.model)


@pytest.mark.parametrize(("size", "cause"), [("lots", "such as 500M"), ("2X", "such as 500M"), ("5M", "at least 32M")])
def test_a_bad_limit_is_refused(cumix, table, size, cause):
    assert cause in cumix.refusal("fit", table, *cumix.model, "--memory-limit", size)
