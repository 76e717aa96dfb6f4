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

import charset_normalizer
import pyarrow as pa
from xopen import xopen

from foreshock.errors import InputError
from foreshock.io.limits import check_unpacked

_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowInvalid)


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


def unpacked(path: str | os.PathLike[str]) -> IO[bytes]:
    """The file's bytes as a stream, whether or not it is compressed."""
    return xopen(path, "rb", threads=0)


def read_text(path: str | os.PathLike[str], notes: list[str]) -> str:
    """The whole text of a file. Its size is measured first, in constant memory."""
    size = 0
    with unpacked(path) as stream:
        while block := stream.read(2**22):
            check_unpacked(size := size + len(block))
    with unpacked(path) as stream:
        decoded = charset_normalizer.from_bytes(stream.read(), cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if decoded is None:
        raise InputError("it is not text in UTF-8, UTF-16 or Windows-1252. Export the table as CSV in UTF-8.")
    if decoded.encoding == "cp1252":
        notes.append(f"{Path(path).name} was read as Windows-1252; if its accents look wrong, save it as UTF-8.")
    if not (text := str(decoded)) or text.isspace():
        raise InputError("it is empty. Download or export it again.")
    return text
