"""The library as `cmake --install` leaves it, used from outside the checkout. CUMIX_BUILD names the build folder."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CMAKE = os.environ.get("CMAKE", "cmake")
PUBLIC = "Allocator Cancelled Data DeviceError Error Frame InputError MixtureKernel Model NoFitError Objective Options"
PUBLIC += " Predictions Resources check_gradient cuda define devices fit version"


class Installed(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.work = Path(folder.name)
        shutil.copy(ROOT / "examples/data/patent.csv", cls.work)
        cls.output(CMAKE, "--install", os.environ["CUMIX_BUILD"], "--prefix", cls.work / "first")
        cls.prefix = (cls.work / "first").rename(cls.work / "moved")
        cls.library = next(cls.prefix.rglob("libcumix.so"))

    @classmethod
    def output(cls, *words, **variables):
        environment = os.environ | {name: str(value) for name, value in variables.items()}
        done = subprocess.run(words, cwd=cls.work, env=environment, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise AssertionError(f"{words}\n{done.stdout}{done.stderr}")
        return done.stdout + done.stderr

    def test_consumers_give_the_numbers_of_the_command(self):
        shutil.copytree(ROOT / "examples/consumers", self.work / "consumers")
        self.output(CMAKE, "-S", "consumers", "-B", "built", f"-DCMAKE_PREFIX_PATH={self.prefix}", "-G", "Ninja")
        self.output(CMAKE, "--build", "built")

        command = self.prefix / "bin/cumix"
        model = ["--formula=Patents ~ lgRD", "--family=poisson", "--gate=~ RDS", "-k3", "-o", "model.json"]
        summary = json.loads(self.output(command, "fit", "patent.csv", *model, "--json"))
        (self.work / "firm.csv").write_text("RDS,lgRD\n0.1,4\n")
        mean = float(self.output(command, "predict", "model.json", "firm.csv").split()[1])
        expected = {"loglik": summary["loglik"], "slope": summary["coefficients"][1]["estimate"], "mean": mean}
        self.assertAlmostEqual(summary["loglik"], -197.675, places=3)
        for language in ("cpp", "c", "fortran"):
            with self.subTest(language):
                lines = self.output(self.work / f"built/experts_{language}", "patent.csv").splitlines()
                self.assertEqual({name: float(value) for name, value in map(str.split, lines)}, expected)

    def test_a_project_in_c_alone_finds_it(self):
        project = self.work / "only_c"
        project.mkdir()
        shutil.copy(ROOT / "examples/consumers/experts.c", project)
        (project / "CMakeLists.txt").write_text(
            "cmake_minimum_required(VERSION 4.4)\nproject(only_c C)\nfind_package(cumix REQUIRED)\n"
            "add_executable(experts experts.c)\ntarget_link_libraries(experts cumix::cumix)\n"
        )
        self.output(CMAKE, "-S", project, "-B", project / "b", f"-DCMAKE_PREFIX_PATH={self.prefix}", "-G", "Ninja")
        self.output(CMAKE, "--build", project / "b")
        self.assertIn("loglik -197.675", self.output(project / "b/experts"))

    def test_a_family_and_a_gate_build_against_its_headers(self):
        shutil.copytree(ROOT / "examples/extension", self.work / "extension")
        nvcc = shutil.which("nvcc", path=os.environ["PATH"] + ":/usr/local/cuda/bin")
        builds = {"plain": []} | ({"cuda": ["-DWITH_CUDA=ON", f"-DCMAKE_CUDA_COMPILER={nvcc}"]} if nvcc else {})
        for name, options in builds.items():
            with self.subTest(name):
                self.output(
                    CMAKE, "-S", "extension", "-B", name, f"-DCMAKE_PREFIX_PATH={self.prefix}", "-GNinja", *options
                )
                self.output(CMAKE, "--build", name)
                self.assertRegex(self.output(self.work / name / "skewed"), r"(?s)gradient agrees.*alpha.*Converged")

    def test_only_the_public_api_is_exported(self):
        symbols = [
            line.split(" ", 2)[2] for line in self.output("nm", "-DC", "--defined-only", self.library).splitlines()
        ]
        declared = re.findall(r"CUMIX_API [^(]*\b(cumix_\w+)\(", (self.prefix / "include/cumix/cumix.h").read_text())
        self.assertCountEqual([symbol for symbol in symbols if symbol.startswith("cumix_")], declared)
        others = [re.match(r"(?:(?:typeinfo|typeinfo name|vtable) for )?cumix::(\w+)", name) for name in symbols]
        self.assertEqual(others.count(None), len(declared))
        self.assertLessEqual({match[1] for match in others if match}, set(PUBLIC.split()))

    def test_it_neither_prints_nor_handles_signals_nor_needs_a_driver(self):
        needed = {line.split()[-1].partition("@")[0] for line in self.output("nm", "-Du", self.library).splitlines()}
        self.assertFalse(needed & {"signal", "sigaction", "puts", "_ZSt4cout", "_ZSt4cerr"})
        self.assertNotRegex(self.output("ldd", self.library), "libcuda|libcublas|not found")

    def run_manual(self, page, language, *compiler):
        """The page's blocks make one program, with its includes and static functions before `main`."""
        blocks = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.M | re.S)
        before = [block for block in blocks if block.startswith(("#include", "static", "class"))]
        inside = [block for block in blocks if block not in before]
        source = self.work / f"manual.{language}"
        source.write_text("".join([*before, "int main(void) {\n", *inside, "}\n"]))
        flags = self.output(
            "pkg-config", "--cflags", "--libs", "cumix", PKG_CONFIG_PATH=self.library.parent / "pkgconfig"
        )
        self.output(*compiler, "-Wall", "-Werror", "-Wno-unused", source, *flags.split(), "-o", "manual")
        return self.output("./manual", LD_LIBRARY_PATH=self.library.parent)

    def test_the_cpp_manual_runs(self):
        printed = self.run_manual("cpp.md", "cpp", os.environ.get("CXX", "c++"), "-std=c++23")
        self.assertRegex(printed, r"(?s)log-likelihood -197\.675.*mean,sd.*objective -197\.675.*kernel -0\.9189")

    def test_the_c_manual_runs(self):
        printed = self.run_manual("c.md", "c", os.environ.get("CC", "cc"), "-std=c23", "-pedantic")
        self.assertRegex(printed, r"(?s)loglik -197\.675.*mean.*objective -197\.675.*kernel -0\.9189")
