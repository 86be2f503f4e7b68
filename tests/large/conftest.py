"""The command on data that is spread over ranks, formats and scratch files. It is that of build/."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("CUMIX_BUILD", ROOT / "build"))


class Command:
    root = ROOT
    build = BUILD
    # Factors, a smooth and groups.
    model = ("--formula", "y ~ s(x, k = 6) + kind + factor(site)", "--gate", "~ w", "--group", "id", "--starts", "6")

    def launcher(self, ranks):
        if ranks > 1 and not (shutil.which("mpirun") and (BUILD / "libcumix_mpi.so").exists()):
            pytest.skip("this build has no MPI")
        return ["mpirun", "--allow-run-as-root", "--oversubscribe", "--quiet", "-n", str(ranks)] if ranks > 1 else []

    def words(self, *words, ranks=1):
        return [*self.launcher(ranks), BUILD / "cumix", *map(str, words)]

    def run(self, *words, ranks=1, **options):
        command = self.words(*words, ranks=ranks)
        return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False, **options)

    def output(self, *words, **options):
        done = self.run(*words, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def fit(self, *words, **options):
        return json.loads(self.output("fit", *words, "--json", **options))

    def refusal(self, *words, status=2, **options):
        done = self.run(*words, **options)
        assert (done.returncode, done.stdout, done.stderr.count("cumix: ")) == (status, "", 1), done.stderr
        return done.stderr

    def frame(self, rows, seed=1):
        """Its groups lie scattered over the rows, and some levels come only late."""
        random = np.random.default_rng(seed)
        groups = random.integers(max(rows // 4, 1), size=rows)
        w = random.normal(size=rows).round(4)[groups]
        second = random.logistic(size=rows)[groups] < w
        x = random.uniform(size=rows).round(5)
        kind = np.where(np.arange(rows) > 0.8 * rows, "fig", random.choice(["pear", "apple"], size=rows))
        site = random.choice(["01", "1", "north"], size=rows)
        y = np.where(second, 3 + np.sin(5 * x), x) + (kind == "pear") + 0.5 * random.normal(size=rows)
        x[5::97] = np.nan
        return pd.DataFrame({"y": y.round(5), "x": x, "w": w, "kind": kind, "site": site, "id": groups})


@pytest.fixture(scope="session")
def cumix():
    return Command()


@pytest.fixture(scope="session")
def table(cumix, tmp_path_factory):
    """More rows than a search takes."""
    path = tmp_path_factory.mktemp("data") / "table.csv"
    cumix.frame(12_000).to_csv(path, index=False)
    return path
