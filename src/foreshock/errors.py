"""The one error that users are meant to see, help with wording it, and checks of common options."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from itertools import islice
from numbers import Integral, Real


class InputError(ValueError):
    """The input or an option cannot be used. The message says what was found and what to do."""


def listing(names: Iterable[object], most: int = 6) -> str:
    """Name the first few of `names`: "a, b, c and 12 more"."""
    rest = iter(names)
    shown = ", ".join(str(name) for name in islice(rest, most))
    hidden = sum(1 for _ in rest)
    return f"{shown} and {hidden:,} more" if hidden else shown


def suggestion(name: object, known: Iterable[object]) -> str:
    """A sentence that offers the nearest of `known` to a mistyped name, or else lists them."""
    spellings = {str(option).casefold(): str(option) for option in known}
    nearest = get_close_matches(str(name).casefold(), spellings, n=1)
    if nearest:
        return f"Did you mean '{spellings[nearest[0]]}'?"
    return f"The choices are {listing(spellings.values(), 12)}." if spellings else "There are none."


def check_whole(name: str, value: object, least: int, most: int | None = None) -> None:
    if not isinstance(value, Integral) or int(value) < least or (most is not None and int(value) > most):
        bounds = f"of at least {least:,}" if most is None else f"from {least:,} to {most:,}"
        raise InputError(f"{name} must be a whole number {bounds}, not {value!r}.")


def check_choice(name: str, value: object, known: Collection[object]) -> None:
    if value not in known:
        raise InputError(f"There is no {name} '{value}'. {suggestion(value, known)}")


def check_alpha(alpha: float) -> None:
    if not isinstance(alpha, Real) or not 0 < alpha <= 0.5:
        raise InputError(f"alpha is the false-alarm rate and must lie above 0 and at most 0.5, not {alpha!r}.")


def check_format_version(found: object, supported: int, source: object) -> None:
    """Refuse a saved result or model that a later foreshock wrote."""
    if not isinstance(found, int):
        raise InputError(f"{source} has no format version, so foreshock did not write it.")
    if found > supported:
        raise InputError(
            f"{source} has format version {found}, and this foreshock reads up to {supported}. Upgrade foreshock."
        )
