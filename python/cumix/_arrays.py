"""Arrays of NumPy, and of other libraries through DLPack, as the C interface views them. Nothing on a GPU is copied."""

import ctypes
import importlib
from contextlib import ExitStack
from ctypes import POINTER, c_int32, c_int64, c_uint8, c_uint16, c_uint64, c_void_p
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._errors import InputError
from ._library import HOST, Array

# In the order of the C interface's types.
_TYPES = ("f8", "f4", "i8", "i4", "i2", "i1", "u8", "u4", "u2", "u1")
_DLPACK_KINDS = {0: "i", 1: "u", 2: "f", 6: "u"}
_DLPACK_HOST = (1, 3)
_DLPACK_CUDA = (2, 13)


class _DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


_open_capsule = ctypes.PYFUNCTYPE(POINTER(_DLTensor), ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class View(NamedTuple):
    array: Array
    owner: object
    """Keeps the cells alive."""

    @property
    def is_single(self) -> bool:
        return _TYPES[self.array.type] == "f4"

    def column(self, index: int) -> "View":
        array = Array.from_buffer_copy(self.array)
        array.cells = (array.cells or 0) + index * array.column_stride * int(_TYPES[array.type][1])
        array.columns = 1
        return View(array, self.owner)


def library_of(value: object) -> str:
    """The top-level package that defines the value's type, or the first base of it that is known here."""
    names = [kind.__module__.partition(".")[0] for kind in type(value).__mro__]
    known = ("numpy", "pandas", "polars", "pyarrow", "torch", "cupy")
    return next((name for name in names if name in known), names[0])


def is_foreign(value: object) -> bool:
    """Whether DLPack is the way to read it."""
    return hasattr(value, "__dlpack__") and library_of(value) not in ("numpy", "pandas", "polars", "pyarrow")


def _matrix(what: str, cells: int, kind: str, gpu: int, shape: list[int], strides: list[int]) -> Array:
    if len(shape) not in (1, 2):
        raise InputError(f"{what} has {len(shape)} dimensions, but must have 1 or 2")
    return Array(cells, _TYPES.index(kind), gpu, *[*shape, 1][:2], *[*strides, 0][:2])


def _host_view(what: str, values: NDArray[Any]) -> View:
    kind, size = values.dtype.kind, values.itemsize
    if kind not in "biuf":
        raise InputError(f"{what} holds {values.dtype}, but must hold real numbers")
    name = "u1" if kind == "b" else f"{kind}{size}" if f"{kind}{size}" in _TYPES else "f8"
    values = np.require(values.view(np.uint8) if kind == "b" else values, name, "A")
    strides = [stride // values.itemsize for stride in values.strides]
    return View(_matrix(what, values.ctypes.data, name, HOST, list(values.shape), strides), values)


def _dlpack_view(what: str, source: Any, stream: int) -> View:
    if not hasattr(source, "__dlpack_device__"):
        raise InputError(f"{what} has no values yet, as when JAX traces it; use value_and_gradient outside the trace")
    device_type, device = source.__dlpack_device__()
    if device_type not in _DLPACK_HOST + _DLPACK_CUDA:
        raise InputError(f"{what} is on a device that is neither the host nor an NVIDIA GPU")
    gpu = int(device) if device_type in _DLPACK_CUDA else HOST
    with ExitStack() as stack:
        if library_of(source) == "torch":
            source = source.detach().resolve_neg()
            if gpu != HOST:  # It exports only from the current device.
                stack.enter_context(importlib.import_module("torch").cuda.device(gpu))
        # The capsule is left unclaimed, so it releases the tensor when it is collected.
        capsule = source.__dlpack__(stream=stream if stream and gpu != HOST else None)
    tensor = _open_capsule(capsule, b"dltensor").contents
    kind = f"{_DLPACK_KINDS.get(tensor.code)}{tensor.bits // 8}"
    if kind not in _TYPES or tensor.lanes != 1:
        raise InputError(f"{what} holds {getattr(source, 'dtype', 'an unknown type')}; convert it to float32")
    shape = tensor.shape[: tensor.ndim] if tensor.ndim else []
    strides = tensor.strides[: tensor.ndim] if tensor.strides else [*shape[1:], 1]
    return View(_matrix(what, (tensor.data or 0) + tensor.byte_offset, kind, gpu, shape, strides), (capsule, source))


def view_of(what: str, source: Any, stream: int = 0) -> View:
    """`what` names the array in messages. `stream` is the one on which it will be read, or 0."""
    if is_foreign(source):
        return _dlpack_view(what, source, stream)
    if type(source).__name__ == "MaskedArray":
        source = source.astype(float).filled(np.nan)
    return _host_view(what, np.asarray(source))


def writable_view(what: str, target: Any, stream: int = 0) -> View:
    """As view_of, but never of a copy."""
    view = view_of(what, target, stream)
    if is_foreign(target):
        writable = not library_of(target).startswith("jax")
    else:
        writable = id(view.owner) == id(target) and target.flags.writeable
    if not writable:
        raise InputError(f"{what} must be a writable array of float32 or float64")
    return view


def empty_beside(source: Any, view: View, shape: tuple[int, ...]) -> Any:
    """A new array of floats in the library and on the device of `source`, which `view` is of."""
    dtype = "float32" if view.is_single else "float64"
    library = library_of(source)
    if library == "torch":
        return source.new_empty(shape, dtype=getattr(importlib.import_module("torch"), dtype))
    if view.array.gpu == HOST:
        return np.empty(shape, dtype)
    if library == "cupy":
        with source.device:
            return importlib.import_module("cupy").empty(shape, dtype)
    namespace = source.__array_namespace__()
    return namespace.empty(shape, dtype=getattr(namespace, dtype), device=source.device)
