"""The peers of features.py that run in Python, with the protocol of stopwatch.py.

feature_peers.py FUNCTION FILE CSV MODEL NAME,NAME,...
"""

import json
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import special
from stopwatch import serve


class Experts:
    """Predictions of a mixture of normal experts, as someone would write them who had its coefficients."""

    def __init__(self, model: Path, columns: dict[str, Any]) -> None:
        listed = json.loads(model.read_text())["summary"]["coefficients"]
        terms = ["(Intercept)", *(name for name in columns if name != "y")]
        k = max(own["component"] for own in listed)
        self.b = {name: np.zeros((k, len(terms))) for name in ("mu", "sigma", "logit")}
        for own in listed:
            self.b[own["parameter"]][own["component"] - 1, terms.index(own["term"])] = own["estimate"]
        self.x, self.y = np.array([columns[name] for name in terms[1:]]), columns["y"]
        self.widths = {name: int(np.flatnonzero(b.any(axis=0)).max()) for name, b in self.b.items()}
        self.sigma = np.exp(self.b["sigma"][:, :1])

    def linear(self, name: str) -> Any:
        used = self.widths[name]
        return self.b[name][:, 1 : used + 1] @ self.x[:used] + self.b[name][:, :1]

    def gate(self) -> Any:
        odds = np.exp(self.linear("logit"))
        return odds / odds.sum(axis=0)

    def parameters(self) -> Any:
        return self.component_mean(), self.component_sd()

    def mean(self) -> Any:
        return (self.gate() * self.linear("mu")).sum(axis=0)

    def sd(self) -> Any:
        gate, mu = self.gate(), self.linear("mu")
        return np.sqrt((gate * (self.sigma**2 + (mu - (gate * mu).sum(axis=0)) ** 2)).sum(axis=0))

    def component_mean(self) -> Any:
        return self.linear("mu")

    def component_sd(self) -> Any:
        return np.repeat(self.sigma, len(self.y), axis=1)

    def joint(self, logits: Any) -> Any:
        return logits - 0.5 * ((self.y - self.linear("mu")) / self.sigma) ** 2 - np.log(self.sigma)

    def log_density(self) -> Any:
        logits = self.linear("logit")
        joint = self.joint(logits)
        top = joint.max(axis=0)
        total = np.exp(joint - top).sum(axis=0) / np.exp(logits).sum(axis=0)
        return top + np.log(total) - 0.5 * np.log(2 * np.pi)

    def posterior(self) -> Any:
        return special.softmax(self.joint(self.linear("logit")), axis=0)

    def cluster(self) -> Any:
        return self.joint(self.linear("logit")).argmax(axis=0)

    def cdf(self) -> Any:
        return (self.gate() * special.ndtr((self.y - self.linear("mu")) / self.sigma)).sum(axis=0)

    def residual(self) -> Any:
        return special.ndtri(self.cdf())

    def crps(self) -> Any:
        def mean_size(centre: Any, scale: Any) -> Any:
            z = centre / scale
            return scale * np.sqrt(2 / np.pi) * np.exp(-z * z / 2) + centre * special.erf(z / np.sqrt(2))

        gate, mu, sigma = self.gate(), self.linear("mu"), self.sigma
        score = (gate * mean_size(self.y - mu, sigma) - gate**2 * sigma / np.sqrt(np.pi)).sum(axis=0)
        for i, j in zip(*np.triu_indices(len(mu), 1), strict=True):
            score -= gate[i] * gate[j] * mean_size(mu[i] - mu[j], np.hypot(sigma[i], sigma[j]))
        return score

    def simulate(self) -> Any:
        random = np.random.default_rng()
        chosen = (random.random(len(self.y)) > self.gate()[:-1].cumsum(axis=0)).sum(axis=0)
        return np.choose(chosen, self.linear("mu")) + self.sigma[chosen, 0] * random.normal(size=len(self.y))


def gaussian_mixture(kind: str, columns: dict[str, Any]) -> Callable[[], object]:
    from sklearn.mixture import GaussianMixture

    y = np.column_stack(list(columns.values()))
    return lambda: float(GaussianMixture(3, covariance_type=kind).fit(y).lower_bound_ * len(y))


def regression(name: str, columns: dict[str, Any]) -> Callable[[], object]:
    from sklearn.linear_model import LinearRegression, LogisticRegression

    x = np.column_stack([values for column, values in columns.items() if column != "y"])
    return partial((LinearRegression() if name == "linear" else LogisticRegression(C=np.inf)).fit, x, columns["y"])


def main(function: str, file: str, csv: str, model: str, names: str) -> None:
    columns = dict(zip(names.split(","), np.fromfile(file).reshape(names.count(",") + 1, -1), strict=True))
    if function == "read":
        import pyarrow.csv

        serve(partial(pyarrow.csv.read_csv, csv))
    elif function.startswith("gmm_"):
        serve(gaussian_mixture(function[4:8], columns))
    elif function in ("linear", "logistic"):
        serve(regression(function, columns))
    else:
        serve(getattr(Experts(Path(model), columns), function))


if __name__ == "__main__":
    main(*sys.argv[1:])
