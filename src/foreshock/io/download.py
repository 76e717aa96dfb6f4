"""Fetch public data from GEO and STRING into a cache. Nothing else in foreshock uses the network."""

import os
import re
import time
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from foreshock.errors import InputError, suggestion
from foreshock.io.files import check_complete, read_text, reading
from foreshock.io.geo import has_empty_table, header_values
from foreshock.parallel import tracked
from foreshock.staging import staged_file

GEO_URL = "https://ftp.ncbi.nlm.nih.gov/geo"
STRING_URL = "https://stringdb-downloads.org/download"
STRING_VERSION = "v12.0"
SPECIES = {"human": 9606, "mouse": 10090, "rat": 10116, "zebrafish": 7955, "fly": 7227, "worm": 6239, "yeast": 4932}
SPECIES |= {"arabidopsis": 3702}

TIMEOUT_SECONDS = 30
PAUSE_SECONDS = (1, 4, 10)
"""The waits before the second and later attempts."""

_CHUNK = 2**16
_TABLE = re.compile(r"(?i)\w[\w.+ -]*\.(csv|tsv|txt|xlsx?|gct|h5ad|h5|mtx)(\.gz)?")


def fetch(
    name: str,
    *,
    species: str | int = "human",
    cache: str | os.PathLike[str] | None = None,
    refresh: bool = False,
    notes: list[str] | None = None,
) -> list[Path]:
    """Download a GEO series (GSE), data set (GDS) or platform (GPL), or "string", and give the files' paths.

    A study comes with its platform table and, if its own table is empty, its supplementary tables.
    Files already in the cache are not downloaded again unless `refresh` is set. The variables
    FORESHOCK_CACHE, FORESHOCK_GEO_URL and FORESHOCK_STRING_URL replace the default places.
    """
    from platformdirs import user_cache_dir

    folder = Path(cache or os.environ.get("FORESHOCK_CACHE") or user_cache_dir("foreshock")).expanduser()
    name = name.strip().upper()
    if name == "STRING":
        server = _Server(os.environ.get("FORESHOCK_STRING_URL", STRING_URL), folder / "string", refresh)
        kinds = (f"protein.{kind}.{STRING_VERSION}" for kind in ("links", "info"))
        return [server.get(f"{kind}/{_taxon(species)}.{kind}.txt.gz") for kind in kinds]
    if not re.fullmatch(r"G(SE|DS|PL)[1-9][0-9]*", name):
        raise InputError(f"'{name}' cannot be fetched. Give a GEO accession (GSE30550, GDS507, GPL97) or 'string'.")
    server = _Server(os.environ.get("FORESHOCK_GEO_URL", GEO_URL), folder / "geo", refresh)
    if name.startswith("GPL"):
        return [_platform(server, name)]
    studies = _series(server, name) if name.startswith("GSE") else [server.get(f"{_place(name)}/soft/{name}.soft.gz")]
    notes = [] if notes is None else notes
    return list(dict.fromkeys(path for study in studies for path in [study, *_companions(server, name, study, notes)]))


def _taxon(species: str | int) -> int:
    name = str(species).strip().lower()
    if name not in SPECIES and not name.isdecimal():
        raise InputError(f"The species '{species}' is unknown. {suggestion(name, SPECIES)} An NCBI taxon id works too.")
    return SPECIES.get(name) or int(name)


def _place(accession: str) -> str:
    """GEO keeps a thousand records to a folder: GSE30550 is under GSE30nnn, and GSE781 under GSEnnn."""
    kind = {"GSE": "series", "GDS": "datasets", "GPL": "platforms"}[accession[:3]]
    return f"{kind}/{accession[:3]}{accession[3:-3]}nnn/{accession}"


def _platform(server: "_Server", accession: str) -> Path:
    return server.get(f"{_place(accession)}/annot/{accession}.annot.gz")


def _series(server: "_Server", accession: str) -> list[Path]:
    """A series has a matrix for each of its platforms, so its folder is listed."""
    index = server.get(f"{_place(accession)}/matrix/", f"{accession}.listing")
    names = re.findall(rf"{accession}(?:-GPL\d+)?_series_matrix\.txt\.gz", index.read_text("latin-1"))
    if not names:
        index.unlink()
        raise InputError(f"GEO lists no series matrix for {accession}. Check the accession, and that it is public.")
    return [server.get(f"{_place(accession)}/matrix/{name}") for name in sorted(set(names))]


def _companions(server: "_Server", accession: str, study: Path, notes: list[str]) -> list[Path]:
    """The other files that an analysis of `study` needs."""
    with reading(study, "The study"):
        text = read_text(study, [])
    if has_empty_table(text):
        names = [url.rpartition("/")[2] for url in header_values(text, "Series_supplementary_file")]
        tables = [
            server.get(f"{_place(accession)}/suppl/{quote(name)}", name) for name in filter(_TABLE.fullmatch, names)
        ]
        advice = "a supplementary table holds them" if tables else "see the supplementary files on its GEO page"
        notes.append(f"{study.name} describes the samples but has no values: {advice}.")
        return tables
    for platform in header_values(text, "Sample_platform_id") + header_values(text, "dataset_platform"):
        if re.fullmatch(r"GPL\d+", platform):
            try:
                return [_platform(server, platform)]
            except InputError:
                notes.append(f"GEO has no annotation file for {platform}. Save the table on its page for --platform.")
            except ConnectionError as error:  # The study is of use without it.
                notes.append(str(error))
    return []


@dataclass(frozen=True)
class _Server:
    url: str
    folder: Path
    refresh: bool

    def get(self, place: str, name: str | None = None) -> Path:
        """The file at `place`, from the cache or else downloaded whole."""
        import requests

        url, target = f"{self.url.rstrip('/')}/{place}", self.folder / (name or place.rpartition("/")[2])
        if target.is_file() and not self.refresh:
            return target
        for pause in (0, *PAUSE_SECONDS):
            time.sleep(pause)
            try:
                _download(url, target)
                return target
            except (requests.RequestException, ConnectionError) as error:
                failure = error
        reason = (
            str(failure).partition(" for url")[0]
            if isinstance(failure, ConnectionError | requests.HTTPError)
            else type(failure).__name__
        )
        raise ConnectionError(
            f"{url} could not be downloaded in {len(PAUSE_SECONDS) + 1} attempts ({reason}). "
            "Check the connection and try again; files that were finished are kept."
        )


def _download(url: str, target: Path) -> None:
    import requests

    with requests.get(url, stream=True, timeout=TIMEOUT_SECONDS, headers={"Accept-Encoding": "identity"}) as response:
        if response.status_code == 404:
            raise InputError(f"There is nothing at {url}. Check the accession or the species.")
        response.raise_for_status()
        chunks = -(-int(response.headers.get("Content-Length", 0)) // _CHUNK)
        with staged_file(target) as staging:
            with staging.open("wb") as file:
                file.writelines(tracked(response.iter_content(_CHUNK), target.name, chunks or None))
            try:  # A server may hang up early without having promised a length.
                with reading(staging, target.name):
                    check_complete(staging, [], limited=False)
            except InputError:
                raise ConnectionError("the file arrived damaged or cut short") from None
