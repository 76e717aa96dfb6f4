"""Open files: unpack, decode, and put the file's name on whatever goes wrong."""

import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import IO, Any, TypeGuard

import chardet
import pyarrow as pa
from xopen import xopen

from foreshock.errors import InputError, listing
from foreshock.io.limits import DENSE_VALUES, check_unpacked, check_values
from foreshock.paths import file_of

EMPTY = "it is empty. Download or export it again."

_DAMAGE = (OSError, zipfile.BadZipFile, UnicodeDecodeError, pa.ArrowException)
# A table has too few words to choose among more.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp1251")


def is_path(source: Any) -> TypeGuard[str | os.PathLike[str]]:
    """Whether `source` names a file, rather than holding the data itself."""
    return isinstance(source, str | os.PathLike)


def extension(path: str | os.PathLike[str]) -> str:
    """The format's extension in lower case, past any compression: ".gtf" for "genes.GTF.gz"."""
    name = Path(file_of(path).name.lower())
    return Path(name.stem).suffix if name.suffix in (".gz", ".bz2", ".xz", ".zst", ".zip") else name.suffix


@contextmanager
def reading(source: Any, role: str) -> Iterator[None]:
    """Start every error inside with the file's name, or for an object in memory with its `role`."""
    name = os.fspath(source) if is_path(source) else role
    try:
        if is_path(source) and not file_of(source).exists():
            nearest = get_close_matches(name, map(str, Path(source).parent.glob("*")), n=1, cutoff=0.8)
            raise InputError(
                "there is no such file. " + (f"Did you mean {nearest[0]}?" if nearest else "Check the path.")
            )
        if is_path(source) and file_of(source).is_fifo():
            raise InputError("it is a pipe, which can be read only once. Save it to a file; compressed files work.")
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except (PermissionError, IsADirectoryError) as error:
        raise InputError(f"{name}: it cannot be opened ({error.strerror}). Give a file that you may read.") from None
    except _DAMAGE as error:
        raise InputError(f"{name}: it is damaged or cut short ({error}). Download or export it again.") from None


def _open(path: str | os.PathLike[str]) -> IO[bytes]:
    if (path := file_of(path)).suffix.lower() != ".zip":
        return xopen(path, "rb", threads=0)
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
        if len(names) != 1:
            raise InputError(f"it holds {len(names)} files ({listing(names, 3)}). Unpack it, and give the one to read.")
        return archive.open(names[0])


def _blocks(path: str | os.PathLike[str], size: int) -> Iterator[bytes]:
    try:
        with _open(path) as stream:
            while block := stream.read(size):
                yield block
    except (OSError, MemoryError, InputError):
        raise
    except Exception as error:  # Each kind of compression has an error class of its own.
        raise OSError(error) from None


def peek(path: str | os.PathLike[str]) -> bytes:
    """The first bytes of a file, unpacked."""
    return next(_blocks(path, 4096), b"")


def check_complete(path: str | os.PathLike[str], notes: list[str], *, limited: bool = True) -> None:
    """Unpack a text file in constant memory, to see that it is whole and within the limit."""
    size, block = 0, b""
    for block in _blocks(path, 2**20):
        size += len(block)
        if limited:
            check_unpacked(size)
    if not size:
        raise InputError(EMPTY)
    if limited and size > DENSE_VALUES:  # A smaller file has no room for too many values.
        _count_values(path)
    if not block.rstrip(b"\0").endswith((b"\n", b"\r")):
        notes.append(f"{Path(path).name} has no final line end. If it was cut short, its last row is incomplete.")


def _count_values(path: str | os.PathLike[str]) -> None:
    separators = dict.fromkeys(b"\t,; ", 0)
    for block in _blocks(path, 2**20):
        for mark in separators:
            separators[mark] += block.count(mark)
        check_values(max(separators.values()))


def unpacked(path: str | os.PathLike[str], notes: list[str]) -> IO[bytes]:
    """The bytes of a text file as a stream, once it is known to be whole."""
    check_complete(path, notes)
    return _open(path)


def read_text(path: str | os.PathLike[str], notes: list[str]) -> str:
    """The whole text of a file."""
    with unpacked(path, notes) as stream:
        data = stream.read()
    encoding = chardet.detect(data, max_bytes=len(data), include_encodings=_ENCODINGS)["encoding"]
    if not encoding:
        raise InputError("it is not text, or holds control characters. Save it as CSV.")
    if not encoding.lower().startswith(("utf", "ascii")):
        notes.append(f"{Path(path).name} was read as {encoding}; if its letters look wrong, save it as UTF-8.")
    text = data.decode(encoding).replace("\0", "")
    if not text or text.isspace():
        raise InputError(EMPTY)
    return text
