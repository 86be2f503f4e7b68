from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).resolve().parents[2]
PATENT = ROOT / "examples/data/patent.csv"
EXPERTS = {"formula": "Patents ~ lgRD", "family": "poisson", "gate": "~ RDS", "k": 3}


def two_lines(rows, seed=1):
    random = np.random.default_rng(seed)
    x, w, noise = random.normal(size=(3, rows))
    first = random.logistic(size=rows) < 0.8 + w
    return {"y": np.where(first, 1 + 2 * x + 0.5 * noise, -2 - x + noise), "x": x, "w": w}


class Foreign:
    """An array that can be read only through DLPack."""

    def __init__(self, values, device=(1, 0)):
        self._values = values
        self._device = device
        self.shape = values.shape

    def __dlpack__(self, stream=None):
        return self._values.__dlpack__()

    def __dlpack_device__(self):
        return self._device


@pytest.fixture
def patent():
    return pd.read_csv(PATENT)


@pytest.fixture
def lines():
    return pd.DataFrame(two_lines(300))
