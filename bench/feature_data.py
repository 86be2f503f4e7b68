"""The data of features.py. Responses are drawn by cumix, from models with seeded random coefficients."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

import cumix

Columns = dict[str, NDArray[np.float64]]

COVARIATES = [f"x{j}" for j in range(1, 8)]
LINEAR = " + ".join(COVARIATES)
VECTOR = "cbind(y1, y2, y3, y4, y5, y6)"
SHAPES = {"sigma": -0.7, "shape": 2.0, "df": 1.8, "phi": 3.0, "size": 2.0, "kappa": 3.0, "rho": 0.2}


@dataclass(frozen=True)
class Source:
    """The model that draws the responses."""

    family: str = "normal"
    k: int = 2
    formula: str = f"y ~ {LINEAR}"
    gate: str = "~ 1"
    inflate: bool = False
    group: bool = False


def covariates(rows: int, random: np.random.Generator) -> Columns:
    columns = {name: random.normal(size=rows) for name in COVARIATES}
    columns |= {"u": random.uniform(size=rows), "v": random.uniform(size=rows), "n": np.full(rows, 15.0)}
    columns["g"] = random.integers(9, size=rows).astype(float)
    columns["h"] = random.integers(min(rows // 40, 3000), size=rows).astype(float)
    columns["id"] = (np.arange(rows) // 5).astype(float)
    columns["w"] = random.integers(1, 4, size=rows).astype(float)
    return columns


def coefficients(table: Any, source: Source, random: np.random.Generator) -> dict[str, float]:
    """A component's first parameter has a centre of its own, and its others are those of an ordinary shape."""
    values = {}
    first = table["parameter"][0]
    for own in table.itertuples():
        centre = 0.0
        if own.term == "(Intercept)" and own.parameter in SHAPES and own.parameter != first:
            values[own.label] = SHAPES[own.parameter]
            continue
        if own.term == "(Intercept)" and own.parameter != "logit":
            apart = 1.5 * random.normal() if "cbind(y1" in source.formula else 1.6 * (own.component - 1) - 0.5
            centre = apart + (1.5 if source.family in ("poisson", "negbinomial", "chi_squared") else 0)
        values[own.label] = centre + 0.3 * random.normal()
    return values


def draw(source: Source, rows: int, seed: int = 1) -> Columns:
    columns = covariates(rows, np.random.default_rng([seed, 0]))
    options: dict[str, Any] = {"family": source.family, "k": source.k, "gate": source.gate}
    options |= ({"inflate": 0} if source.inflate else {}) | ({"group": "id"} if source.group else {})
    few = {name: values[:5000] for name, values in columns.items()}
    directions = {f"y1.mu[{k + 1}]:(Intercept)": 1 for k in range(source.k) if source.family == "vmf"}
    table = cumix.define(source.formula, directions, few, **options).coefficients
    model = cumix.define(source.formula, coefficients(table, source, np.random.default_rng([seed, 1])), few, **options)
    if "cbind(y1" in source.formula and source.family == "multinomial":
        columns |= {f"y{j}": np.full(rows, 3.0) for j in range(1, 7)}
    drawn = model.simulate(columns, progress=False, seed=seed)
    columns |= {name: np.asarray(drawn[name], float) for name in drawn.columns if re.fullmatch(r"y\d?", name)}
    # To the digits that files commonly have. A response keeps more, and so stays within its support.
    return {name: values if name.startswith("y") else values.round(7) for name, values in columns.items()}


@dataclass(frozen=True)
class Files:
    """The columns that a case reads, in memory, as doubles one after the other, and as CSV."""

    columns: Columns
    binary: Path
    csv: Path

    @staticmethod
    def write(columns: Columns, folder: Path, with_csv: bool) -> "Files":
        files = Files(columns, folder / "data.bin", folder / "data.csv")
        with files.binary.open("wb") as out:
            for values in columns.values():
                values.tofile(out)
        if with_csv:
            pyarrow.csv.write_csv(pa.table(columns), files.csv)
        return files

    @property
    def names(self) -> str:
        return ",".join(self.columns)
