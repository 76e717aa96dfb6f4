"""Open files: unpack, decode, and put the file's name on whatever goes wrong."""

import lzma
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import IO, Any, TypeGuard

import chardet
import pyarrow as pa
from xopen import xopen

from foreshock.errors import InputError
from foreshock.io.limits import check_unpacked

_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, UnicodeDecodeError, pa.ArrowInvalid)


def is_path(source: Any) -> TypeGuard[str | os.PathLike[str]]:
    """Whether `source` names a file, rather than holding the data itself."""
    return isinstance(source, str | os.PathLike)


def extension(path: str | os.PathLike[str]) -> str:
    """The format's extension in lower case, past any compression: ".gtf" for "genes.GTF.gz"."""
    name = Path(Path(path).name.lower())
    return Path(name.stem).suffix if name.suffix in (".gz", ".bz2", ".xz", ".zst") else name.suffix


@contextmanager
def reading(source: Any, role: str) -> Iterator[None]:
    """Start every error inside with the file's name, or for an object in memory with its `role`."""
    name = os.fspath(source) if is_path(source) else role
    try:
        if is_path(source) and not Path(source).exists():
            nearest = get_close_matches(name, map(str, Path(source).parent.glob("*")), n=1, cutoff=0.8)
            raise InputError(
                "there is no such file. " + (f"Did you mean {nearest[0]}?" if nearest else "Check the path.")
            )
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except (PermissionError, IsADirectoryError) as error:
        raise InputError(f"{name}: it cannot be opened ({error.strerror}). Give a file that you may read.") from None
    except _DAMAGE as error:
        raise InputError(f"{name}: it is damaged or cut short ({error}). Download or export it again.") from None


def peek(path: str | os.PathLike[str]) -> bytes:
    """The first bytes of a file, unpacked."""
    with xopen(path, "rb", threads=0) as stream:
        return stream.read(4096)


def unpacked(path: str | os.PathLike[str], *, limited: bool = True) -> IO[bytes]:
    """The file's bytes as a stream. A first pass, in constant memory, shows that it is whole and within the limit."""
    size = 0
    with xopen(path, "rb", threads=0) as stream:
        while block := stream.read(2**20):
            size += len(block)
            if limited:
                check_unpacked(size)
    if not size:
        raise InputError("it is empty. Download or export it again.")
    return xopen(path, "rb", threads=0)


def read_text(path: str | os.PathLike[str], notes: list[str]) -> str:
    """The whole text of a file."""
    with unpacked(path) as stream:
        data = stream.read()
    guess = chardet.detect(data, max_bytes=len(data), encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True)
    if not (encoding := guess["encoding"]):
        raise InputError("it is not text. Unpack it if it is an archive, or export the table as CSV.")
    if not encoding.lower().startswith("utf") and not data.isascii():
        notes.append(f"{Path(path).name} was read as {encoding}; if its letters look wrong, save it as UTF-8.")
    text = data.decode(encoding).replace("\0", "")
    if not text or text.isspace():
        raise InputError("it is empty. Download or export it again.")
    if not text.endswith(("\n", "\r")):
        notes.append(f"{Path(path).name} has no final line end. If it was cut short, its last value is incomplete.")
    return text
