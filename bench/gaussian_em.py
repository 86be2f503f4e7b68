"""Times ten iterations of EM from one start, in cumix.GaussianMixture and in a peer: scikit-learn on the CPU, and a
compiled PyTorch step on a GPU."""

import argparse
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

import cumix

CASES = [("full", 16), ("diag", 32)]
COMPONENTS = 16
ITERATIONS = 10


def simulate(rows: int, columns: int, covariance: str) -> tuple[Any, dict[str, Any]]:
    """Overlapping clusters, and the arguments of a fit that starts near them."""
    draws = np.random.default_rng(1)
    centres = draws.normal(size=(COMPONENTS, columns))
    data = centres[draws.integers(COMPONENTS, size=rows)] + draws.normal(size=(rows, columns))
    precisions = np.tile(np.eye(columns) if covariance == "full" else np.ones(columns), (COMPONENTS, 1, 1))
    return data, {
        "n_components": COMPONENTS,
        "covariance_type": covariance,
        "max_iter": ITERATIONS,
        "tol": 0,
        "weights_init": np.full(COMPONENTS, 1 / COMPONENTS),
        "means_init": centres + 0.5 * draws.normal(size=centres.shape),
        "precisions_init": precisions if covariance == "full" else precisions[:, 0],
    }


def race(runs: list[Callable[[], float]], repeats: int) -> list[tuple[float, float]]:
    """Each one's median seconds and its result. They take turns, after a first run that is not timed."""
    seconds: list[list[float]] = [[] for _ in runs]
    results = [run() for run in runs]
    for _ in range(repeats):
        for own, run in zip(seconds, runs, strict=True):
            time.sleep(0.2)  # The threads of BLAS spin for a while after a call.
            start = time.perf_counter()
            run()
            own.append(time.perf_counter() - start)
    return [(float(np.median(own)), result) for own, result in zip(seconds, results, strict=True)]


def on_cpu(data: Any, arguments: dict[str, Any]) -> list[Callable[[], float]]:
    """Whole calls of fit. scikit-learn's ends with one more E-step."""
    from sklearn.mixture import GaussianMixture

    return [
        lambda: float(cumix.GaussianMixture(**arguments, device="cpu").fit(data).lower_bound_),
        lambda: float(GaussianMixture(**arguments).fit(data).lower_bound_),
    ]


def in_pytorch(data: Any, arguments: dict[str, Any], device: str) -> list[Callable[[], float]]:
    """Only the iterations, with the rows on the device already."""
    import torch

    from cumix._gaussian_theta import Gaussians, Packing

    full = arguments["covariance_type"] == "full"
    start = Gaussians(arguments["weights_init"], arguments["means_init"], arguments["precisions_init"])
    formula = f"cbind({', '.join(f'x{j + 1}' for j in range(data.shape[1]))}) ~ 1"
    covariance = "full" if full else "diagonal"
    objective = cumix.Objective(data, formula, family="mvnormal", covariance=covariance, k=COMPONENTS, device=device)
    first = Packing(arguments["covariance_type"], *start.means.shape).pack(start)

    def ours() -> float:
        theta = first
        for _ in range(ITERATIONS):
            value, theta = objective.em_step(theta)
        return value / len(data)

    def step(rows: Any, weights: Any, means: Any, covariances: Any) -> Any:
        if full:
            factors = torch.linalg.cholesky_ex(covariances).L
            identity = torch.eye(rows.shape[1], dtype=rows.dtype, device=device)
            roots = torch.linalg.solve_triangular(factors, identity, upper=False).mT
            distances = (rows @ roots - means[:, None] @ roots).square().sum(2).T
            volumes = factors.diagonal(dim1=1, dim2=2).log().sum(1)
        else:
            precisions = 1 / covariances
            distances = (
                rows.square() @ precisions.T - 2 * rows @ (means * precisions).T + (means.square() * precisions).sum(1)
            )
            volumes = covariances.log().sum(1) / 2
        joint = weights.log() - volumes - distances / 2 - rows.shape[1] * np.log(2 * np.pi) / 2
        posteriors = joint.softmax(1)
        mass = posteriors.sum(0)
        means = posteriors.T @ rows / mass[:, None]
        if full:
            moments = (posteriors.T[:, :, None] * rows).mT @ rows / mass[:, None, None]
            covariances = moments - means[:, :, None] * means[:, None]
        else:
            covariances = posteriors.T @ rows.square() / mass[:, None] - means.square()
        return joint.logsumexp(1).mean(), mass / len(rows), means, covariances

    compiled = torch.compile(step)
    rows, *initial = (torch.as_tensor(np.ascontiguousarray(array), device=device) for array in (data, *start))

    def theirs() -> float:
        state = initial
        for _ in range(ITERATIONS):
            value, *state = compiled(rows, *state)
        return float(value)

    return [ours, theirs]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pytorch", metavar="DEVICE", help="compare with PyTorch on this device: cuda, or cpu")
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    warnings.filterwarnings("ignore", message=".*converge")
    for covariance, columns in CASES:
        data, arguments = simulate(options.rows, columns, covariance)
        runs = in_pytorch(data, arguments, options.pytorch) if options.pytorch else on_cpu(data, arguments)
        (ours, our_value), (theirs, their_value) = race(runs, options.repeats)
        print(
            f"{covariance}, {options.rows} x {columns}, K={COMPONENTS}: cumix {ours:.4f} s, "
            f"{'PyTorch' if options.pytorch else 'scikit-learn'} {theirs:.4f} s, {theirs / ours:.1f}x; "
            f"mean log-likelihoods {our_value:.10f} and {their_value:.10f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
