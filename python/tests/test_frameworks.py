"""PyTorch, JAX and CuPy, on the host and on a GPU. Each case is skipped where its library or device is missing."""

import os

import numpy as np
import pytest
from conftest import two_lines

import cumix

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"


@pytest.fixture(params=["torch cpu", "jax cpu", "torch cuda", "jax cuda", "cupy cuda"])
def place(request):
    """Copies an array to the library and device."""
    name, device = request.param.split()
    library = pytest.importorskip(name)
    if device == "cuda" and not cumix.devices()["available"][1]:
        pytest.skip("no GPU")
    if name == "torch":
        return lambda values: library.tensor(values, device=device)
    if name == "jax":
        return lambda values: library.device_put(values, library.devices(device)[0])
    return library.asarray


def to_host(array):
    return np.array(array.tolist())


def test_arrays_give_the_fit_of_numpy(place):
    y, x, w = (values.astype(np.float32) for values in two_lines(50_000).values())
    host = {"y": y, "x": np.column_stack([x, w]), "g": (w > 0).astype(np.int32)}
    data = {name: place(values) for name, values in host.items()}
    expected, fit = (cumix.fit(rows, "y ~ x1 + factor(g)", gate="~ x2") for rows in (host, data))
    assert fit.loglik == pytest.approx(expected.loglik, abs=1e-6)
    assert fit.device == ("cpu" if data["y"].__dlpack_device__()[0] == 1 else "cuda:0")
    np.testing.assert_allclose(expected.predict(data), expected.predict(host), atol=1e-10)


def test_the_kernel_answers_where_its_input_is(place):
    random = np.random.default_rng(1)
    kernel = cumix.MixtureKernel(k=2, family="poisson", inflate=0)
    eta, y = random.normal(size=(3000, kernel.size)).astype(np.float32), random.integers(0, 5, 3000, np.int32)
    found = kernel.value_and_gradient(place(eta), place(y))
    for own, expected in zip(found, kernel.value_and_gradient(eta, y), strict=True):
        assert own.__dlpack_device__()[0] == place(y).__dlpack_device__()[0]
        np.testing.assert_allclose(to_host(own), expected, atol=1e-4)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_pytorch_differentiates_the_kernel(device):
    torch = pytest.importorskip("torch")
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    torch.manual_seed(1)
    stream = torch.cuda.Stream() if device == "cuda" else None
    with torch.cuda.stream(stream):
        kernel = cumix.MixtureKernel(k=2, family="student_t", stream=stream)
        eta = torch.randn(5, kernel.size, dtype=torch.float64, device=device, requires_grad=True)
        y = torch.randn(5, device=device)
        assert torch.autograd.gradcheck(lambda own: kernel.log_density(own, y), eta)
