import random
import signal
import subprocess
import time

import pytest

SEARCH = ("--formula", "y ~ s(x, k = 6) + kind", "--gate", "~ w", "-k", "2:3", "--bootstrap", "60")
NETWORK = ("--formula", "y ~ body(x, kind)", "--network", "body=16,16,dropout=0.1", "--epochs", "60", "--patience", "0")
HOST_STEPS = ("--formula", "cbind(y, w) ~ x", "--family", "mvnormal", "--solver", "adam", "--epochs", "40")


def wait_for_size(process, path, size):
    while process.poll() is None and (not path.exists() or path.stat().st_size < size):
        time.sleep(0.0005)


@pytest.mark.parametrize("model", [SEARCH, NETWORK, HOST_STEPS])
def test_a_fit_killed_twenty_times_ends_with_the_same_bits(cumix, table, tmp_path, model):
    cumix.output("fit", table, *model, "-o", tmp_path / "alone.json")
    cumix.output("fit", table, *model, "--checkpoint", tmp_path / "trial")
    full = (tmp_path / "trial").stat().st_size

    words = ("fit", table, *model, "--checkpoint", tmp_path / "state", "-o", tmp_path / "resumed.json")
    draws = random.Random(1)
    killed = 0
    for share in sorted(draws.uniform(0, 0.7) for _ in range(20)):
        with subprocess.Popen(cumix.words(*words), stdout=subprocess.DEVNULL) as process:
            wait_for_size(process, tmp_path / "state", share * full)
            time.sleep(draws.uniform(0, 0.005))
            process.kill()
        killed += process.returncode == -signal.SIGKILL
    assert killed >= 10
    with (tmp_path / "state").open("ab") as state:
        state.write(b"what a crash might leave at the end of the file")
    cumix.output(*words)
    assert (tmp_path / "resumed.json").read_bytes() == (tmp_path / "alone.json").read_bytes()


def test_finished_work_is_not_done_again(cumix, table, tmp_path):
    words = ("fit", table, *NETWORK, "--checkpoint", tmp_path / "state")
    first = cumix.output(*words, ranks=2)
    size = (tmp_path / "state").stat().st_size
    assert cumix.output(*words, ranks=2) == first
    assert (tmp_path / "state").stat().st_size < 1.05 * size


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_stops_it_with_a_message_and_no_model(cumix, table, tmp_path, number):
    words = ("fit", table, *SEARCH, "--checkpoint", tmp_path / "state", "-o", tmp_path / "model.json")
    with subprocess.Popen(cumix.words(*words), stderr=subprocess.PIPE, text=True) as process:
        wait_for_size(process, tmp_path / "state", 1000)
        process.send_signal(signal.SIGSTOP)
        assert "in use" in cumix.refusal(*words)
        process.send_signal(number)
        process.send_signal(signal.SIGCONT)
        assert "the same command goes on" in process.communicate()[1]
    assert process.returncode == 1
    assert not (tmp_path / "model.json").exists()


def test_the_checkpoint_of_another_fit_is_refused_and_kept(cumix, table, tmp_path):
    state = ("--checkpoint", tmp_path / "state")
    cumix.output("fit", table, *cumix.model, *state)
    kept = (tmp_path / "state").read_bytes()
    header, first, *rest = table.read_text().splitlines()
    (tmp_path / "cell").write_text("\n".join([header, "0" + first[first.index(",") :], *rest]))
    assert "other data" in cumix.refusal("fit", tmp_path / "cell", *cumix.model, *state)
    assert "another model" in cumix.refusal("fit", table, *cumix.model, "-k", "3", *state)
    assert (tmp_path / "state").read_bytes() == kept
    assert "the same file" in cumix.refusal("fit", table, *cumix.model, *state, "-o", tmp_path / "state")
    assert "some other file" in cumix.refusal("fit", table, *cumix.model, "--checkpoint", table)
