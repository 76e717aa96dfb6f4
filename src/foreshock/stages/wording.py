"""Read the order of stages from what their labels say."""

import re
from typing import Any

import numpy as np
import pandas as pd

from foreshock.io.labels import folded
from foreshock.io.times import holds_dates, to_times

_HOURS = {
    "s|secs?|seconds?": 1 / 3600,
    "mins?|minutes?": 1 / 60,
    "h|hrs?|hours?|hp[a-z]": 1,
    "d|days?|dp[a-z]": 24,
    "w|wks?|weeks?|wp[a-z]": 168,
    "mos?|months?": 730.5,
    "y|yrs?|years?": 8766,
}
# Labels without a number that come before, or after, all those with one.
_ERAS = {
    "screening": -2,
    r"base ?line|bl|pre\w*[- ]?(treatment|challenge|infection|dose)|pre|control|ctrl|untreated": -1,
    "adult|follow[- ]?up": 1,
}
_NUMBER = re.compile(r"((?:(?<![\w.])-)?\d+(?:\.\d+)?)")
_NUMERALS = ["i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x"]


def ranks_of(labels: list[Any]) -> np.ndarray | None:
    """Numbers, dates, times such as "5h" and "day 2", or one wording with numbers, such as "stage IIa" or "C1D8"."""
    series = pd.Series(labels)
    if series.dtype.kind in "iufb":
        return series.to_numpy(float)
    if series.dtype.kind in "mM" or (series.astype(str).str.contains(r"\d{4}").all() and holds_dates(series)):
        return pd.Series(to_times(series)).rank(method="dense").to_numpy()
    keys: list[tuple[float, ...]] = []
    wordings = set()
    for text in _plainly([folded(label).replace("_", " ").replace("−", "-") for label in labels]):
        parts = _NUMBER.split(text)
        words, numbers = re.findall(r"[^\W\d]+", " ".join(parts[::2])), [float(number) for number in parts[1::2]]
        if not numbers:
            era = next((era for pattern, era in _ERAS.items() if re.fullmatch(pattern, text)), None)
            if era is None or (era,) in keys:
                return None
            keys.append((era,))
            continue
        if len(numbers) == 1:
            words, numbers = _in_hours(words, numbers[0])
        keys.append((0, *numbers))
        wordings |= {(len(numbers), *words)} if any(numbers) else set()  # zero is zero in any unit
    return np.array([sorted(keys).index(key) for key in keys], float) if len(wordings) <= 1 else None


def _plainly(texts: list[str]) -> list[str]:
    """Rewrite the shorthands whose meaning only the other labels settle."""

    def some(pattern: str) -> bool:
        return any(re.search(pattern, text) for text in texts)

    def each(pattern: str, replacement: Any) -> list[str]:
        return [re.sub(pattern, replacement, text) for text in texts]

    if some(r"^\D*[a-z] ?\+?\d"):  # beside D1, D-1 is the day before; beside day-2, day-1 is not
        texts = each(r"^(\D*[a-z])-(?=\d)", r"\1 -")
    if some(r"\d ?(h|hrs?|hours?)\b"):
        texts = each(r"(?<=\d) ?m\b", "min")
    if all(re.fullmatch(r"[ep] ?[\d.]+|\D+", text) for text in texts):  # embryonic days, then postnatal ones
        texts = each(r"^[ep](?= ?\d)", lambda letter: f"{'ep'.index(letter[0]) + 1} ")
    if not some(r"[1-9]"):
        texts = each(rf"\b({'|'.join(_NUMERALS)})([abc]?)\b", _arabic)
    return texts


def _arabic(match: re.Match[str]) -> str:
    return f"{_NUMERALS.index(match[1]) + 1}.{' abc'.index(match[2])}"


def _in_hours(words: list[str], number: float) -> tuple[list[str], list[float]]:
    """If one of a label's words is a unit of time: its other words, and its number in hours."""
    for pattern, hours in _HOURS.items():
        if len(rest := [word for word in words if not re.fullmatch(pattern, word)]) < len(words):
            return ["time", *rest], [round(number * hours, 9)]
    return words, [number]
