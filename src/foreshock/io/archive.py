"""A dataclass as a folder: a TSV file for each table, and contents.json for all the rest."""

import dataclasses
import json
import sys
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd

from foreshock.errors import InputError, check_format_version
from foreshock.io.tsv import read_tsv, write_tsv
from foreshock.io.values import decode, encode

FORMAT_VERSION = 1
CONTENTS = "contents.json"


def write_archive(record: Any, folder: Path) -> None:
    """Write the dataclass `record` into `folder`. Files are named after fields, never after the user's labels."""
    used: dict[Path, int] = {}

    def store(place: Path, value: Any) -> dict[str, Any]:
        used[place] = used.get(place, 0) + 1
        if used[place] > 1:
            place = place.with_name(f"{place.name}-{used[place]}")
        if isinstance(value, pd.Series):
            return {"$": "column", "name": encode(value.name), "table": store(place, value.to_frame("value"))}
        if isinstance(value, pd.DataFrame):
            file = place.with_suffix(".tsv")
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            return {"$": "table", "file": file.as_posix(), "schema": write_tsv(value, folder / file)}
        if hasattr(value, "from_dict"):
            return {"$": "object", "class": _class_name(value), "state": encode(value.to_dict(), partial(store, place))}
        state = {name: encode(item, partial(store, place / name)) for name, item in fields_of(value).items()}
        return {"$": "record", "class": _class_name(value), "state": state}

    write_json({"format_version": FORMAT_VERSION, "contents": store(Path(), record)}, folder / CONTENTS, indent=None)


def read_archive(folder: Path) -> Any:
    """Read a folder of `write_archive`."""

    def restore(data: dict[str, Any]) -> Any:
        if data["$"] == "column":
            return restore(data["table"])["value"].rename(decode(data["name"]))
        if data["$"] == "table":
            return read_tsv(folder / data["file"], data["schema"])
        kind, state = _find_class(data["class"]), decode(data["state"], restore)
        return kind.from_dict(state) if data["$"] == "object" else kind(**state)

    if not (folder / CONTENTS).is_file():
        raise InputError(f"{folder} is not a saved result: it has no {CONTENTS}.")
    try:
        document = json.loads((folder / CONTENTS).read_text(encoding="utf-8"))
        check_format_version(document["format_version"], FORMAT_VERSION, folder)
        return restore(document["contents"])
    except InputError:
        raise
    except (OSError, ImportError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"The result in {folder} is damaged and cannot be loaded: {error}") from error


def write_json(data: Any, path: Path, indent: int | None = 2) -> None:
    path.write_text(json.dumps(data, indent=indent, ensure_ascii=False, allow_nan=False) + "\n", encoding="utf-8")


def fields_of(record: Any) -> dict[str, Any]:
    return {field.name: getattr(record, field.name) for field in dataclasses.fields(record) if field.init}


def _class_name(value: Any) -> str:
    """Classes are named by the package that exports them, so that files can move within it."""
    return f"{sys.modules[type(value).__module__].__package__}.{type(value).__name__}"


def _find_class(name: str) -> Any:
    package, _, class_name = name.rpartition(".")
    kind = getattr(import_module(package), class_name) if package.split(".")[0] == "foreshock" else None
    ours = isinstance(kind, type) and kind.__module__.startswith("foreshock.")
    if not ours or not (dataclasses.is_dataclass(kind) or hasattr(kind, "from_dict")):
        raise ValueError(f"{name} is not one of foreshock's saved types")
    return kind
