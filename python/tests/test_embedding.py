"""Progress, interrupts, threads and processes."""

import multiprocessing
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import two_lines

import cumix


def loglik(seed):
    return cumix.fit(two_lines(30_000, seed), "y ~ x", threads=2).loglik


def test_progress_can_stop_a_fit_and_keep_it(lines):
    stages = []

    def progress(stage, fraction):
        stages.append(stage)
        assert 0 <= fraction <= 1
        return not stage.startswith("split")

    with pytest.warns(cumix.CumixWarning, match="stopped"):
        fit = cumix.fit(lines, "y ~ x", progress=progress)
    assert not fit.converged
    assert fit.loglik == pytest.approx(cumix.fit(lines, "y ~ x", progress=lambda *_: None).loglik, abs=0.1)
    assert "reading the data" in stages


def test_an_exception_in_progress_reaches_the_caller(lines):
    with pytest.raises(ZeroDivisionError):
        cumix.fit(lines, "y ~ x", progress=lambda *_: 1 / 0)


def test_the_bar_shows_only_where_it_is_wanted(lines, capfd):
    cumix.fit(lines, "y ~ x")
    assert capfd.readouterr() == ("", "")
    cumix.fit(lines, "y ~ x", progress=True)
    assert "] reading the data" in capfd.readouterr().err


@pytest.mark.filterwarnings("ignore:no standard error")
@pytest.mark.parametrize("work", ["fit", "train", "predict"])
def test_ctrl_c_ends_work_of_hours(work, lines):
    """The timer's thread can run only because the GIL is free."""
    data = two_lines(200_000)
    fit = cumix.fit(lines, "y ~ x", family="student_t")
    before = signal.getsignal(signal.SIGINT)
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        if work == "predict":
            fit.predict(data, ["mode", "crps", *(f"quantile:{i / 100}" for i in range(1, 10))])
        elif work == "train":
            cumix.fit(data, "y ~ x", solver="adam", epochs=100_000, patience=0, starts=1)
        else:
            cumix.fit(data, "y ~ x", k=(2, 40), bootstrap=100_000)
    assert signal.getsignal(signal.SIGINT) is before
    assert cumix.fit(lines, "y ~ x").converged


def test_any_signal_handler_can_end_a_fit():
    previous = signal.signal(signal.SIGUSR1, lambda *_: sys.exit(5))
    threading.Timer(0.2, signal.raise_signal, [signal.SIGUSR1]).start()
    with pytest.raises(SystemExit):
        cumix.fit(two_lines(50_000), "y ~ x", k=(2, 40), bootstrap=100_000)
    signal.signal(signal.SIGUSR1, previous)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning", "ignore:.*fork:RuntimeWarning")
def test_threads_and_forked_processes_give_the_same_fits():
    expected = [loglik(seed) for seed in range(4)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(loglik, range(4))) == expected
    with multiprocessing.get_context("fork").Pool(2) as processes:
        assert processes.map_async(loglik, range(4)).get(60) == expected


def test_the_import_leaves_heavy_packages_alone():
    code = "import sys, cumix; print(*{'pandas', 'sklearn', 'matplotlib', 'polars', 'pyarrow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
