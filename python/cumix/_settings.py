"""Keyword arguments as the library's settings. It lists them itself, so a new one needs no code here."""

import difflib
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from ctypes import byref
from functools import cache
from typing import Any

import numpy as np

from ._errors import InputError
from ._library import Handle, check, encoded, lib, text_from


@cache
def known_settings() -> dict[str, dict[str, Any]]:
    return {entry["name"].replace("-", "_"): entry for entry in json.loads(text_from(lib.cumix_settings_list))}


def _find(keyword: str, call: str) -> dict[str, Any]:
    """One that may be repeated also goes by its plural."""
    known = {name: entry for name, entry in known_settings().items() if call in entry["calls"]}
    known |= {f"{name}s": entry for name, entry in known.items() if entry["kind"] == "repeated"}
    if keyword not in known:
        close = difflib.get_close_matches(keyword, known, 1)
        advice = f"did you mean {close[0]!r}?" if close else "cumix.options() lists them"
        raise InputError(f"unknown option {keyword!r} for {call}; {advice}")
    return known[keyword]


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple | range) or np.ndim(value) > 0  # type: ignore[arg-type]


def _word(value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, float | np.floating):
        return str(int(value)) if float(value).is_integer() else repr(float(value))
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def _range_of_k(values: Sequence[Any]) -> str:
    """A pair has the ends; anything else lists every k."""
    if not (isinstance(values, tuple) and len(values) == 2):
        whole = len(values) > 0 and all(isinstance(value, int | np.integer) for value in values)
        if not whole or list(values) != list(range(values[0], values[0] + len(values))):
            raise InputError(f"k is {values!r:.80}, but a range has no gaps; write it as (2, 5) or range(2, 6)")
    return f"{values[0]}:{values[-1]}"


def _words(setting: Mapping[str, Any], value: Any) -> list[str]:
    """The values to set, one after the other."""
    if isinstance(value, Mapping):
        value = [f"{key}={','.join(map(_word, entry if _is_list(entry) else [entry]))}" for key, entry in value.items()]
        value = ",".join(value) if setting["kind"] == "one" else value
    if not _is_list(value):
        return [] if value is None else [_word(value)]
    if setting["name"] == "k":
        return [_range_of_k(value)]
    if setting["kind"] not in ("list", "repeated"):
        raise InputError(f"{setting['name'].replace('-', '_')} takes one value, not a list")
    words = [_word(entry) for entry in value]
    return [",".join(words)] if words and setting["kind"] == "list" else words


def _for_response(keyword: str, value: Any, index: int, count: int) -> Any:
    if count == 1 or not _is_list(value):
        return value
    if len(value) != count:
        raise InputError(f"with {count} formulas, {keyword} is one value for all, or a list with an entry for each")
    return value[index]


def _pairs(call: str, formulas: Sequence[str], options: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    settings = {keyword: _find(keyword, call) for keyword in options}
    for index, formula in enumerate(formulas):
        if not isinstance(formula, str):
            raise InputError(f"a formula is text, such as 'y ~ x', not {formula!r:.80}")
        yield "formula", formula
        for keyword, setting in settings.items():
            if setting["of_response"]:
                own = _for_response(keyword, options[keyword], index, len(formulas))
                yield from ((setting["name"], word) for word in _words(setting, own))
    for keyword, setting in settings.items():
        if not setting["of_response"]:
            yield from ((setting["name"], word) for word in _words(setting, options[keyword]))


def stream_address(stream: Any) -> int:
    """Of a PyTorch or CuPy stream, or one that is given as a number. 0 stands for none."""
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    return int(getattr(stream, "cuda_stream", getattr(stream, "ptr", stream)) or 0)


def settings_handle(call: str, formula: str | Sequence[str], options: Mapping[str, Any], stream: int = 0) -> Handle:
    """`call` is what they are for: fit, define, objective, predict or kernel."""
    handle = Handle(lib.cumix_settings_free)
    check(lib.cumix_settings_new(byref(handle)))
    formulas: Any = formula if isinstance(formula, list | tuple) else [formula]
    for name, word in _pairs(call, formulas, options):
        check(lib.cumix_settings_set(handle, encoded(name), encoded(word)))
    check(lib.cumix_settings_set_stream(handle, stream))
    return handle
