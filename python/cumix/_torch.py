"""Connects a MixtureKernel to PyTorch's autograd."""

from typing import Any

import torch


class LogDensity(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, predictors: Any, y: Any, kernel: Any) -> Any:
        log_density, context.gradient = kernel.value_and_gradient(predictors, y)
        context.save_for_backward(predictors)
        context.y, context.kernel = y, kernel
        return log_density

    @staticmethod
    @torch.autograd.function.once_differentiable  # type: ignore[untyped-decorator]
    def backward(context: Any, by_log_density: Any) -> tuple[Any, None, None]:
        """Scales the gradient in place, which spares a large allocation. So a second call computes it anew."""
        gradient, context.gradient = context.gradient, None
        if gradient is None:
            _, gradient = context.kernel.value_and_gradient(context.saved_tensors[0], context.y)
        return gradient.mul_(by_log_density[:, None]), None, None
