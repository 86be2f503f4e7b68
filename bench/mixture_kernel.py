"""Times the mixture kernel as a PyTorch loss, with its gradient, beside the same loss written in PyTorch.

Its one argument is the device: cpu, which is the default, or cuda.
"""

import math
import sys
import time
from collections.abc import Callable
from statistics import median
from typing import Any

import torch

import cumix


def by_hand(eta: Any, y: Any) -> Any:
    k = eta.shape[1] // 3
    mu, log_sigma, logits = eta[:, : 2 * k : 2], eta[:, 1 : 2 * k : 2], eta[:, 2 * k :]
    z = (y[:, None] - mu) * torch.exp(-log_sigma)
    return torch.logsumexp(torch.log_softmax(logits, 1) - 0.5 * z * z - log_sigma, 1) - 0.5 * math.log(2 * math.pi)


def measure(log_density: Callable[[Any, Any], Any], eta: Any, y: Any) -> tuple[float, Any]:
    seconds = []
    for _ in range(25):
        start = time.perf_counter()
        (gradient,) = torch.autograd.grad(log_density(eta, y).sum(), eta)
        gradient[0, 0].item()
        seconds.append(time.perf_counter() - start)
    return 1e3 * median(seconds[5:]), gradient


def main(device: str) -> None:
    torch.manual_seed(1)
    for rows, k in ((256, 5), (16_384, 5), (1_000_000, 5), (100_000, 20)):
        eta = (0.5 * torch.randn(rows, 3 * k, device=device)).requires_grad_()
        y = torch.randn(rows, device=device)
        ours, gradient = measure(cumix.MixtureKernel(k=k).log_density, eta, y)
        eager, expected = measure(by_hand, eta, y)
        compiled, _ = measure(torch.compile(by_hand, dynamic=False), eta, y)
        torch.testing.assert_close(gradient, expected, atol=1e-3, rtol=1e-3)
        print(f"{rows:>9} rows K={k:<2}  cumix {ours:.3f} ms  PyTorch {eager:.3f} ms  torch.compile {compiled:.3f} ms")


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "cpu")
