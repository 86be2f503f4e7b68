"""The command as a user runs it. CUMIX names the program."""

import copy
import csv
import io
import json
import os
import random
import resource
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PATENT = ROOT / "examples/data/patent.csv"
EXPERTS = ["--formula", "Patents ~ lgRD", "--family", "poisson", "--gate", "~ RDS", "-k", "3"]


def cumix(*words, **options):
    command = [os.environ["CUMIX"], *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False, **options)


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


class CommandCase(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.model = self.folder / "model.json"

    def file(self, text, name="data.csv"):
        (self.folder / name).write_text(text)
        return self.folder / name

    def succeeds(self, *words, **options):
        done = cumix(*words, **options)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def refuses(self, words, *parts, status=2):
        done = cumix(*words)
        self.assertEqual((done.returncode, done.stdout), (status, ""), done.stderr)
        self.assertEqual(done.stderr.count("cumix: "), 1, done.stderr)
        for part in parts:
            self.assertIn(part, done.stderr)


class Workflow(CommandCase):
    def test_a_smooth_and_its_partial_effect(self):
        data = ROOT / "tests/data/mcycle.csv"
        printed = self.succeeds("fit", data, "--formula", "accel ~ s(times)", "-k", 1, "-o", self.model)
        self.assertRegex(printed, r"mu\[1\] +s\(times\) +19 +1[01]\.")
        self.assertEqual(self.succeeds("summary", self.model), printed)
        effect = rows_of(self.succeeds("summary", self.model, "--effects"))
        grid = self.file("times\n" + "\n".join(row["times"] for row in effect))
        intercept = json.loads(self.succeeds("summary", self.model, "--json"))["coefficients"][0]["estimate"]
        for point, row in zip(effect, rows_of(self.succeeds("predict", self.model, grid)), strict=True):
            self.assertAlmostEqual(intercept + float(point["estimate"]), float(row["mean"]))
            width = float(point["upper"]) - float(point["lower"])
            self.assertAlmostEqual(width / float(point["std_error"]), 3.92, places=2)

    def test_fit_summary_and_predict(self):
        printed = self.succeeds("fit", PATENT, *EXPERTS, "-o", self.model)
        for part in ("-197.675", "AIC 415.350", "BIC 437.835", "ICL 453.428", "weight 0.6159", "0.04562", "on cpu"):
            self.assertIn(part, printed)
        self.assertEqual(self.succeeds("summary", self.model), printed)
        summary = json.loads(self.succeeds("summary", self.model, "--json"))
        self.assertEqual(summary, json.loads(self.succeeds("fit", "-", *EXPERTS, "--json", input=PATENT.read_text())))
        last = summary["coefficients"][-1]
        self.assertEqual([last[key] for key in ("component", "response", "parameter")], [3, "gate", "logit"])
        rows = rows_of(self.succeeds("predict", self.model, PATENT, "--what", "log_density,cluster"))
        self.assertAlmostEqual(sum(float(row["log_density"]) for row in rows), summary["loglik"], 8)
        self.assertEqual([row["cluster"] for row in rows].count("1"), 45)

    def test_point_masses_and_bounds(self):
        data = self.file("y\n" + "-1\n" * 4 + "0.5\n" * 3 + "1\n2\n7\n")
        model = ["--formula", "y ~ 1", "--family", "uniform(1, 2),uniform(5,9)"]
        fit = json.loads(self.succeeds("fit", data, *model, "--inflate", "-1,0.5", "--json"))
        self.assertEqual((fit["k"], fit["df"], fit["cluster_sizes"]), (2, 3, [2, 1, 4, 3]))
        self.refuses(["fit", data, *model, "--inflate", "-1"], "line 6", "no component can explain")
        self.refuses(["fit", data, *model, "--inflate", "zero"], "--inflate needs a number")

    def test_define_simulate_fit_and_test(self):
        values = ["mu[1]:x = 2", "mu[2]:(Intercept) = 8", "logit[2]:(Intercept)=-1"]
        self.succeeds("define", "--formula", "y ~ x", *(f"--set={value}" for value in values), "-o", self.model)
        covariates = self.file("x\n" + "".join(f"{i / 10}\n" for i in range(-20, 21)))
        drawn = self.file(self.succeeds("simulate", self.model, covariates, "-n", 2000, "--seed", 3), "drawn.csv")
        fit = json.loads(self.succeeds("fit", drawn, "--formula", "y ~ x", "-k", "1:3", "--json", "-o", self.model))
        self.assertEqual((fit["n"], fit["k"], [row["k"] for row in fit["selection"]]), (2000, 2, [1, 2, 3]))
        self.assertGreater(json.loads(self.succeeds("test", self.model, *values, "--json"))["p_value"], 0.01)
        self.assertIn("on 1 degree", self.succeeds("test", self.model, "mu[1]:x = mu[2]:x"))
        matrix = rows_of(self.succeeds("summary", self.model, "--vcov"))
        self.assertAlmostEqual(float(matrix[1]["mu[1]:x"]) ** 0.5, fit["coefficients"][1]["std_error"], 12)

    def test_mini_batch_training(self):
        words = ["fit", PATENT, *EXPERTS, "--solver", "rmsprop", "--starts", 2, "--epochs", 9, "--batch-size", 16]
        words += ["--learning-rate", 0.02, "--schedule", "constant", "--momentum", 0.5, "--weight-decay", 1e-4]
        words += ["--clip", 10, "--patience", 0]
        printed = self.succeeds(*words, "--validation", PATENT, "-o", self.model)
        self.assertRegex(printed, r"after 9 epochs.*\nKept epoch \d: .* on 70 rows in batches of 16, and .* on 70 held")
        history = json.loads(self.succeeds("summary", self.model, "--json"))["search"]["training"]["history"]
        self.assertEqual([epoch["learning_rate"] for epoch in history], [0.02] * 10)
        self.assertIn("on 14 held out", self.succeeds(*words, "--validation-split", 0.2))
        self.refuses(["fit", PATENT, *EXPERTS, "--epochs", 5], "--epochs", "--solver adam")
        self.refuses([*words, "--validation", self.folder / "absent.csv"], "absent.csv")
        self.refuses([*words, "--validation", self.model, "-o", self.model], "would overwrite")

    def test_trials_need_no_successes(self):
        data = self.file("s,n\n3,10\n9,30\n")
        self.succeeds("fit", data, "--formula", "cbind(s, n - s) ~ 1", "--family=binomial", "-k1", "-o", self.model)
        new = self.file("n\n100\n", "new.csv")
        self.assertAlmostEqual(float(rows_of(self.succeeds("predict", self.model, new))[0]["mean"]), 30)
        self.assertTrue(10 < int(rows_of(self.succeeds("simulate", self.model, new))[0]["s"]) < 50)

    def test_a_blank_line_in_one_column_keeps_its_place(self):
        self.succeeds("define", "--formula", "y ~ x", "-k", 1, "--set", "mu[1]:x = 2", "-o", self.model)
        self.assertEqual(self.succeeds("predict", self.model, self.file("x\r\n1\r\n\r\n3\r\n")), "mean\n2\n\n6\n")

    def test_help_and_devices(self):
        self.assertIn("predict", self.succeeds("--help"))
        self.assertIn("negbinomial: log mu, log size", self.succeeds("fit", "--help"))
        self.assertIn("posterior", self.succeeds("predict", "--help"))
        self.assertRegex(self.succeeds("devices"), r"^cpu\t\d+ thread.*\ncuda")

    def test_names_stay_text(self):
        name = 'a "b", \\ <é>'
        quoted = name.replace('"', '""')
        data = self.file(f'y,"{quoted}"\n' + "".join(f"{i * i % 7},{i}\n" for i in range(20)))
        self.succeeds("fit", data, "--formula", "y ~ .", "-k", 1, "-o", self.model)
        term = json.loads(self.succeeds("summary", self.model, "--json"))["coefficients"][1]["term"]
        self.assertIn('a "b", \\', term)
        self.assertEqual(len(rows_of(self.succeeds("predict", self.model, data))), 20)


class BadInput(CommandCase):
    def test_usage(self):
        fit = ["fit", PATENT, "--formula", "Patents ~ lgRD"]
        self.refuses([], "give a command")
        self.refuses(["fitt"], "'fitt'", "'fit'")
        self.refuses(["fit", PATENT], "--formula")
        for extra, *parts in [
            (["--gates", "~1"], "'--gates'", "'--gate'"),
            (["--family", "poison"], "'poison'", "'poisson'"),
            (["--family", "normal,poisson"], "cannot be mixed"),
            (["--family", "normal,laplace", "-k", 3], "2 families for 3"),
            (["--param", "sigm ~ RDS"], "'sigm'", "'sigma'"),
            (["--param", "RDS"], "sigma ~ x"),
            (["--gate", "RDS"], "--gate"),
            (["-k", 0], "-k"),
            (["-k", "two"], "'two'"),
            (["--solver", "bfgs"], "'lbfgs'"),
            (["--seed", -1], "--seed"),
            (["--tolerance", "nan"], "--tolerance"),
            (["--precision", "half"], "'half'"),
            (["--device", "cuda:99"], "cuda:99"),
            (["--weights", "wt"], "'wt'"),
            (["-o", ""], "-o is empty"),
            (["-k", "5:2"], "upward"),
            (["--param", "mu[3] ~ 1"], "no component 3"),
            (["--link", "mu=probit"], "'probit'", "identity, log"),
            (["--gate", "logit[1] ~ RDS"], "baseline"),
            (["--param", "sigma ~ shared(RDS):lgRD"], "interaction"),
            (["--param", "sigma ~ log(shared(RDS))"], "term of its own"),
            (["--known", "Patents"], "line 2", "from 1 to 2"),
            (["--group", "Patents", "--gate", "~ RDS"], "RDS", "constant within a group"),
            (["--start-posteriors", "RDS"], "1 columns for 2"),
            (["--criterion", "cv", "--folds", 100], "only 70 rows"),
            (["--level", 95], "--level"),
        ]:
            with self.subTest(extra):
                self.refuses([*fit, *extra], *parts)

    def test_data(self):
        for text, formula, family, *parts in [
            ("", "y ~ x", "normal", "data.csv", "empty"),
            ("y,x\n1,2\n3\n", "y ~ x", "normal", "line 3"),
            ("y,x\n1,2\n3,4\n5,six\n", "y ~ x", "normal", "line 4", "'six'"),
            ("y,x\n1,2\n", "y ~ z", "normal", "'z'"),
            ("y,x\n1,2\n", "y ~ x +* 2", "normal", "character"),
            ("y,x\n1,2\n\n0,3\n", "y ~ x", "gamma", "line 4", "y is 0", "above 0"),
            ("y,x\n1,2\n2.5,3\n", "y ~ x", "poisson", "line 3", "2.5", "whole"),
            ("y,x\n1,2\n2,3\n", "y ~ x", "bernoulli", "line 3", "0 or 1"),
            ("y,x\n1,2\n2,3\n", "y ~ x", "binomial", "line 3", "cbind"),
            ("y,x\n1,2\n2,-3\n", "cbind(y, x) ~ 1", "binomial", "line 3", "x is -3"),
            ("y,x\n1,a\n2,b\n", "cbind(y, x) ~ 1", "binomial", "text"),
            ("y,x\n1,2\n2,3\n", "cbind(y, x) ~ 1", "normal", "2 columns"),
            ("y,x\na,2\nb,3\n", "y ~ x", "normal", "text", "bernoulli"),
        ]:
            with self.subTest((text, formula)):
                self.refuses(
                    ["fit", self.file(text), "--formula", formula, "--family", family, "-o", self.model], *parts
                )
                self.assertEqual([path.name for path in self.folder.iterdir()], ["data.csv"])

    def test_no_valid_fit(self):
        self.refuses(["fit", self.file("y\n1\n2\n1\n2\n"), "--formula", "y ~ 1"], "no valid fit", status=3)

    def test_new_data(self):
        self.succeeds(
            "fit", ROOT / "tests/data/quine.csv", "--formula=Days ~ Age", "--family=poisson", "-o", self.model
        )
        self.refuses(["predict", self.model, self.file("Age\nF1\nF9\n")], "line 3", "Age", "F9")
        self.refuses(["predict", self.model, self.file("Age,Days\nF1,-1\n"), "--what", "cluster"], "line 2", "Days")
        self.refuses(["predict", self.model, self.file("Age\nF1\n"), "--what", "means"], "'means'", "'mean'")


class ModelFile(CommandCase):
    def test_nothing_is_lost(self):
        data = self.file(PATENT.read_text())
        self.refuses(["fit", data, *EXPERTS, "-o", data], "overwrite the data")
        self.refuses(["fit", data, *EXPERTS, "-o", self.folder / "none/model.json"], "cannot write")
        self.model.write_text("earlier")

        def fill_disk():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

        done = cumix("fit", data, *EXPERTS, "-o", self.model, preexec_fn=fill_disk)
        self.assertEqual(done.returncode, 1)
        self.assertIn("cannot write", done.stderr)
        self.assertEqual(self.model.read_text(), "earlier")
        self.assertEqual(sorted(path.name for path in self.folder.iterdir()), ["data.csv", "model.json"])

    def test_damage_is_named(self):
        self.succeeds("fit", PATENT, *EXPERTS, "-o", self.model)
        text = self.model.read_text()
        for damaged, part in [
            (text[: len(text) // 2], "damaged"),
            ("", "not a cumix model"),
            ("[" * 100_000, "nested"),
            (text.replace('"version": 1', '"version": 99'), "version 99"),
            (text.replace('"loglik"', '"logl1k"'), "summary.loglik"),
        ]:
            self.refuses(["summary", self.file(damaged, "bad.json")], "bad.json", part)

    def test_no_change_to_one_value_crashes(self):
        self.succeeds("fit", PATENT, *EXPERTS, "-o", self.model)
        whole = json.loads(self.model.read_text())
        draws = random.Random(1)
        refused = 0
        for _ in range(150):
            model = parent = copy.deepcopy(whole)
            while True:
                key = draws.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
                if not isinstance(parent[key], dict | list) or not parent[key] or draws.random() < 0.15:
                    break
                parent = parent[key]
            parent[key] = draws.choice([None, -1, 0, 7, 2**40, 1e300, "binomial", [], {}, [[]]])
            path = self.file(json.dumps(model), "bad.json")
            for words in (["summary", path], ["predict", path, PATENT, "--what", "mean,posterior"]):
                done = cumix(*words)
                self.assertIn(done.returncode, (0, 2), (key, parent[key], done.stderr))
                refused += done.returncode == 2
        self.assertGreater(refused, 150)


if __name__ == "__main__":
    unittest.main()
