"""Python values to strict JSON and back. What JSON lacks is written as {"$": kind, ...}."""

import datetime
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

_REVIVERS: dict[str, Callable[[Any], Any]] = {
    "float": float,
    "tuple": tuple,
    "dict": dict,
    "path": Path,
    "timestamp": pd.Timestamp,
    "timedelta": pd.Timedelta,
    "date": datetime.date.fromisoformat,
    "missing": lambda _: pd.NA,
    "array": lambda parts: np.array(parts[0], parts[1]).reshape(parts[2]),
}


def _refuse(value: Any) -> Any:
    raise TypeError(f"cannot save or load {value!r}")


def encode(value: Any, other: Callable[[Any], Any] = _refuse) -> Any:
    """Return `value` as JSON data. `other` encodes the types that are not known here."""

    def tagged(kind: str, content: Any) -> dict[str, Any]:
        return {"$": kind, "value": encode(content, other)}

    match value:
        case datetime.datetime() | np.datetime64():
            return tagged("timestamp", pd.Timestamp(value).isoformat())
        case datetime.timedelta() | np.timedelta64():
            return tagged("timedelta", str(pd.Timedelta(value)))
        case datetime.date():
            return tagged("date", value.isoformat())
        case np.generic():
            return encode(value.item(), other)
        case float() if not math.isfinite(value):
            return tagged("float", str(value))
        case None | str() | int() | float():
            return value
        case list():
            return [encode(item, other) for item in value]
        case tuple():
            return tagged("tuple", list(value))
        case dict() if all(isinstance(key, str) and key != "$" for key in value):
            return {key: encode(item, other) for key, item in value.items()}
        case dict():
            return tagged("dict", [list(pair) for pair in value.items()])
        case np.ndarray():
            return tagged("array", [value.ravel().tolist(), value.dtype.str, list(value.shape)])
        case Path():
            return tagged("path", str(value))
    return tagged("missing", None) if value is pd.NA else other(value)


def decode(data: Any, other: Callable[[Any], Any] = _refuse) -> Any:
    """Undo `encode`."""
    if isinstance(data, list):
        return [decode(item, other) for item in data]
    if not isinstance(data, dict):
        return data
    if "$" not in data:
        return {key: decode(item, other) for key, item in data.items()}
    return _REVIVERS[data["$"]](decode(data["value"], other)) if data["$"] in _REVIVERS else other(data)
