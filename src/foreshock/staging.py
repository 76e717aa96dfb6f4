"""Files and folders that appear whole or not at all."""

import json
import os
import secrets
import shutil
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from foreshock.errors import InputError, listing

MANIFEST = ".foreshock-files"
_CHECKED_BYTES = 2**18  # of each file; with its size, enough to notice an edit


def check_destination(folder: str | os.PathLike[str], inputs: Iterable[str | os.PathLike[str] | None] = ()) -> Path:
    """Refuse a folder that cannot be replaced safely, or not without losing one of the `inputs`. Call it early."""
    target = Path(folder).expanduser().resolve()
    if target.exists() and not target.is_dir():
        raise InputError(f"{folder} is a file, and the output is a folder. Choose another name.")
    if Path.cwd().is_relative_to(target) or os.path.ismount(target):
        raise InputError(
            f"The output folder is replaced as a whole, so it cannot be {target}. Name a folder inside it."
        )
    if target.is_dir() and not (target / MANIFEST).is_file() and (found := sorted(_files(target))):
        raise InputError(
            f"{folder} holds files that foreshock did not write ({listing(found, 3)}). "
            f"Name a new or empty folder, such as {Path(folder) / 'result'}."
        )
    replaced = [target / name for name in _manifest(target)]
    for source in filter(None, inputs):
        place = Path(source).expanduser().resolve()
        if place.is_relative_to(target) and any(file.is_relative_to(place) for file in replaced):
            raise InputError(f"The result would replace {source}, which is an input. Name another output folder.")
    nearest = next(parent for parent in target.parents if parent.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"Cannot create {folder}: {nearest} is not a folder that you may write to.")
    return target


@contextmanager
def staged_folder(folder: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield an empty folder to fill; when the block ends without error, it takes the place of `folder`.

    Files that the user added to an earlier result there are carried over, and so, renamed, are those they edited.
    """
    target = check_destination(folder)
    target.parent.mkdir(parents=True, exist_ok=True)
    staging, retired = _beside(target, "partial"), _beside(target, "previous")
    staging.mkdir()
    try:
        yield staging
        written = _files(staging)
        manifest = {name: _fingerprint(staging / name) for name in sorted(written)}
        (staging / MANIFEST).write_text(json.dumps(manifest, indent=0), encoding="utf-8")
        if target.exists():
            _carry_over(target, staging, written)
            shutil.copymode(target, staging)
            target.rename(retired)
        staging.rename(target)
    finally:
        if retired.exists() and not target.exists():
            retired.rename(target)
        shutil.rmtree(staging, ignore_errors=True)
        shutil.rmtree(retired, ignore_errors=True)


@contextmanager
def staged_file(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a path to write; when the block ends without error, that file takes the place of `path`."""
    target = Path(path).expanduser().resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    staging = _beside(target, "partial")
    try:
        yield staging
        staging.replace(target)
    finally:
        staging.unlink(missing_ok=True)


def _beside(target: Path, role: str) -> Path:
    return target.with_name(f".{role}-{secrets.token_hex(4)}-{target.name}")


def _files(folder: Path) -> set[str]:
    found = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return {path.relative_to(folder).as_posix() for path in found} - {MANIFEST}


def _fingerprint(file: Path) -> str:
    with file.open("rb") as stream:
        return f"{file.stat().st_size}-{zlib.crc32(stream.read(_CHECKED_BYTES)):08x}"


def _manifest(folder: Path) -> dict[str, str]:
    """The fingerprint of each file that foreshock wrote to `folder`."""
    file = folder / MANIFEST
    return json.loads(file.read_text(encoding="utf-8")) if file.is_file() else {}


def _carry_over(previous: Path, staging: Path, written: set[str]) -> None:
    ours, present = _manifest(previous), _files(previous)
    theirs = present - ours.keys()
    if clashes := sorted(theirs & written):
        raise InputError(f"The result would overwrite your own {listing(clashes)} in {previous}. Move or rename it.")
    edited = [name for name in present - theirs if _fingerprint(previous / name) != ours[name]]
    for name in [*theirs, *edited]:
        kept = file = staging / name
        if name in ours:
            names = (file.with_stem(f"{file.stem}.edited-{number}") for number in count(1))
            kept = next(free for free in names if not free.exists())
        kept.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(previous / name, kept, follow_symlinks=False)
