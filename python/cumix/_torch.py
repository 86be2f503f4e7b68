"""Connects a MixtureKernel to PyTorch's autograd."""

from typing import Any

import torch


class LogDensity(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, predictors: Any, y: Any, kernel: Any) -> Any:
        log_density, gradient = kernel.value_and_gradient(predictors, y)
        context.save_for_backward(gradient)
        return log_density

    @staticmethod
    @torch.autograd.function.once_differentiable  # type: ignore[untyped-decorator]
    def backward(context: Any, by_log_density: Any) -> tuple[Any, None, None]:
        return context.saved_tensors[0] * by_log_density[:, None], None, None
