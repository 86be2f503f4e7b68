"""Times a whole default fit of 1M rows in memory beside one start of L-BFGS on a jitted JAX gradient.

The model is three normal experts on 10 columns. The peer's compilation is left out, and it has no standard errors.
"""

import sys
import time
from typing import Any

import jax
import numpy as np
from scipy import optimize
from simulated import draw_experts
from stopwatch import time_call

import cumix

ROWS, COLUMNS, K = 1_000_000, 10, 3


def loss(theta: Any, x: Any, y: Any) -> Any:
    """Rows lie along the last axis, which is the faster way. Theta has the means, the logits and the log scales."""
    jnp = jax.numpy
    lines, log_scale = theta[:-K].reshape(2 * K - 1, COLUMNS + 1), theta[-K:, None]
    eta = lines[:, 1:] @ x + lines[:, :1]
    logits = jnp.concatenate([jnp.zeros_like(eta[:1]), eta[K:]])
    joint = logits - 0.5 * ((y - eta[:K]) * jnp.exp(-log_scale)) ** 2 - log_scale
    return 0.5 * np.log(2 * np.pi) - (jax.nn.logsumexp(joint, 0) - jax.nn.logsumexp(logits, 0)).mean()


def main() -> int:
    jax.config.update("jax_enable_x64", True)
    y, x = draw_experts(ROWS, COLUMNS, K, seed=11)
    data = {"y": y} | {f"x{j + 1}": x[:, j].copy() for j in range(COLUMNS)}
    ours = time_call(lambda: cumix.fit(data, "y ~ .", k=K, gate="~ .", progress=False).loglik)
    print(f"cumix {ours.seconds:.2f} s, log-likelihood {ours.loglik:.2f}")
    compiled, arrays = jax.jit(jax.value_and_grad(loss)), (jax.numpy.asarray(x.T), jax.numpy.asarray(y))
    starts = []
    for seed in (1, 2, 3):
        theta = 0.1 * np.random.default_rng(seed).normal(size=(2 * K - 1) * (COLUMNS + 1) + K)
        compiled(theta, *arrays)[0].block_until_ready()
        start = time.perf_counter()
        found = optimize.minimize(
            lambda own: jax.device_get(compiled(own, *arrays)), theta, jac=True, method="L-BFGS-B"
        )
        starts.append((time.perf_counter() - start, -ROWS * found.fun, found.nfev))
    seconds, loglik, passes = sorted(starts)[1]
    print(
        f"JAX {seconds:.2f} s (the median of 3 starts) in {passes} passes, {loglik:.2f}: {seconds / ours.seconds:.1f}x"
    )
    return 0 if ours.loglik >= max(start[1] for start in starts) else 1


if __name__ == "__main__":
    sys.exit(main())
