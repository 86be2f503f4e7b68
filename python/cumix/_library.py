"""The C interface, as include/cumix/cumix.h declares it. ctypes releases the GIL for each call."""

import ctypes
import os
import sys
from collections.abc import Callable, Sequence
from ctypes import POINTER, c_char_p, c_double, c_int, c_int32, c_int64, c_uint64, c_void_p
from pathlib import Path
from typing import Any, NoReturn

from ._errors import ERRORS, InputError

HOST = -1


class Array(ctypes.Structure):
    _fields_ = (
        ("cells", c_void_p),
        ("type", c_int32),
        ("gpu", c_int32),
        ("rows", c_int64),
        ("columns", c_int64),
        ("row_stride", c_int64),
        ("column_stride", c_int64),
    )


class Column(ctypes.Structure):
    _fields_ = (("array", Array), ("levels", POINTER(c_char_p)), ("level_count", c_int64), ("categorical", c_int32))


class Request(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("column", Column), ("refusal", c_char_p))


class Report(ctypes.Structure):
    _fields_ = (("stage", c_char_p), ("fraction", c_double))


# The second argument of both, the context, is of no use to a closure.
Supplier = ctypes.CFUNCTYPE(c_int, POINTER(Request))
Listener = ctypes.CFUNCTYPE(c_int, POINTER(Report))

# Each function's result and arguments: pointer, text, int64, uint64, double, or a status.
_TYPES: dict[str, Any] = {
    "p": c_void_p,
    "t": c_char_p,
    "i": c_int64,
    "u": c_uint64,
    "d": c_double,
    "s": c_int,
    "-": None,
}
_PROTOTYPES = """
    message t  version t  text_free -p  devices sp
    data_new sp  data_from_files spip  data_add_on_demand sptpp  data_free -p
    settings_new sp  settings_set sptt  settings_set_validation spp  settings_set_progress sppp
    settings_set_stream spp  settings_list sp  settings_free -p
    table_rows ip  table_columns ip  table_name tpi  table_level tpii  table_warning tpi  table_values ppi
    table_free -p
    fit sppp  define spppip  model_load stp  model_save spt  model_serialise spp  model_deserialise stp
    model_summary spp  model_summary_json spp  model_description_json spp  model_text sptp
    model_covariance spp  model_effects spp  model_test sppippp  model_predict spptpp  model_simulate sppipp
    model_divergences spppp  model_figures_json spppipp  model_report spppipt  model_free -p
    objective_new sppp  objective_size ip  objective_name tpi  objective_device tp  objective_components ip
    objective_rows ip  objective_row_numbers spp  objective_evaluate sppipp  objective_log_densities sppip
    objective_posteriors sppip  objective_clusters sppip  objective_response_gradient sppip
    objective_response_name tpi  objective_start spupi  objective_em_step sppidp  objective_model sppip
    objective_free -p
    kernel_new spp  kernel_name tpi  kernel_components ip  kernel_evaluate spppppp  kernel_free -p
"""


def _open() -> ctypes.CDLL:
    places = [Path(folder, "libcumix.so") for folder in sys.modules["cumix"].__path__]
    found = next(filter(Path.exists, places), None)
    if found is None:
        raise ImportError(f"cumix finds no {places[0]}; install the package with pip, which builds it")
    library = ctypes.CDLL(str(found))
    words = _PROTOTYPES.split()
    for name, codes in zip(words[::2], words[1::2], strict=True):
        function = getattr(library, f"cumix_{name}")
        function.restype, *arguments = (_TYPES[code] for code in codes)
        function.argtypes = arguments
    return library


lib = _open()


def check(status: int) -> None:
    if status != 0:
        raise ERRORS[status](lib.cumix_message().decode(errors="replace"))


class Handle(c_void_p):
    """Owns what a call puts into it, and releases that with `free`."""

    def __init__(self, free: Callable[[c_void_p], None]) -> None:
        super().__init__()
        self._free = free

    def __del__(self) -> None:
        self._free(self)

    def __reduce__(self) -> NoReturn:
        raise TypeError("this object holds native memory, and cannot be pickled or copied; make it anew")


def encoded(text: str | os.PathLike[str]) -> bytes:
    raw = text.encode(errors="surrogateescape") if isinstance(text, str) else os.fsencode(text)
    if b"\0" in raw:
        raise InputError(f"text cannot hold a NUL character, as {text!r:.80} does")
    return raw


def text_list(texts: Sequence[str]) -> "ctypes.Array[c_char_p]":
    """Ends with NULL, so that even an empty one has an address."""
    return (c_char_p * (len(texts) + 1))(*map(encoded, texts))


def text_from(function: Callable[..., int], *arguments: object) -> str:
    """Calls a function whose last argument is a char**."""
    text = Handle(lib.cumix_text_free)
    check(function(*arguments, ctypes.byref(text)))
    return ctypes.string_at(text).decode(errors="replace")


def texts_from(function: Callable[..., bytes | None], *arguments: object) -> list[str]:
    """Calls a function with 0, 1, ... as its last argument, until it returns NULL."""
    texts: list[str] = []
    while (text := function(*arguments, len(texts))) is not None:
        texts.append(text.decode(errors="replace"))
    return texts
