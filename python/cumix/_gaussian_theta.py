"""Between scikit-learn's arrays for a Gaussian mixture and the theta of an Objective with family mvnormal."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


class Gaussians(NamedTuple):
    weights: Array
    means: Array
    covariances: Array


class Packing:
    """Theta has for each component the mean and log sigma of each column, and the atanh of the correlations as a lower
    triangle, without what is tied to an earlier entry. The logits follow."""

    def __init__(self, covariance_type: str, components: int, columns: int) -> None:
        self._type = covariance_type
        self._matrices = covariance_type in ("full", "tied")
        self._end = 2 * columns
        self._later, self._earlier = np.tril_indices(columns if self._matrices else 0, -1)
        self._listed = np.ones((components, self._end + len(self._later)), bool)
        if covariance_type == "spherical":
            self._listed[:, 3::2] = False
        if covariance_type == "tied":
            self._listed[1:, 1 : self._end : 2] = self._listed[1:, self._end :] = False
        self.covariance_shape = {
            "full": (components, columns, columns),
            "tied": (columns, columns),
            "diag": (components, columns),
            "spherical": (components,),
        }[covariance_type]

    def pack(self, gaussians: Gaussians) -> Array:
        """Covariances that are not positive definite may give NaN."""
        weights, means, covariances = (np.asarray(part, np.float64) for part in gaussians)
        table = np.empty(self._listed.shape)
        table[:, : self._end : 2] = means
        with np.errstate(all="ignore"):
            sds = np.sqrt(
                np.diagonal(covariances, 0, -2, -1) if self._matrices else covariances.reshape(len(means), -1)
            )
            table[:, 1 : self._end : 2] = np.log(sds)
            if self._matrices:
                products = sds[..., self._later] * sds[..., self._earlier]
                table[:, self._end :] = np.arctanh(covariances[..., self._later, self._earlier] / products)
        logs = np.log(np.maximum(weights, 1e-300))
        return np.concatenate([table[self._listed], logs[1:] - logs[0]])

    def unpack(self, theta: Array) -> Gaussians:
        table = np.zeros(self._listed.shape)
        count = len(theta) - len(table) + 1
        table[self._listed] = theta[:count]
        logits = np.concatenate([[0], theta[count:]])
        weights = np.exp(logits - logits.max())
        sds = np.exp(table[:, 1 : self._end : 2])
        covariances: Any = sds[:, 0] ** 2 if self._type == "spherical" else sds**2
        if self._matrices:
            covariances = sds[:, :, None] * sds[:, None, :]
            rhos = np.tanh(table[:, self._end :])
            covariances[:, self._later, self._earlier] *= rhos
            covariances[:, self._earlier, self._later] *= rhos
        means = table[:, : self._end : 2].copy()
        return Gaussians(weights / weights.sum(), means, covariances[0] if self._type == "tied" else covariances)

    def is_definite(self, array: Array) -> bool:
        if not self._matrices:
            return bool((array > 0).all())
        return bool(np.allclose(array, np.swapaxes(array, -1, -2)) and (np.linalg.eigvalsh(array) > 0).all())

    def inverse(self, array: Array) -> Array:
        """Precisions from covariances, and back."""
        return np.linalg.inv(array) if self._matrices else 1 / array  # type: ignore[return-value]

    def precision_roots(self, covariances: Array) -> Array:
        """Upper triangles U with U U' the precision. Raises LinAlgError unless they are positive definite."""
        if not self._matrices:
            return 1 / np.sqrt(covariances)
        return np.triu(np.swapaxes(np.linalg.inv(np.linalg.cholesky(covariances)), -1, -2))
