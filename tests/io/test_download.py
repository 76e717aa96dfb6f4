"""`fetch`, against a server on loopback that can fail in the ways real ones do."""

import gzip
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from typer.testing import CliRunner

from foreshock.cli import app
from foreshock.errors import InputError
from foreshock.io import download, fetch, inspect_file, read_network

PLATFORM = "/platforms/GPLnnn/GPL97/annot/GPL97.annot.gz"
ANNOTATION = gzip.compress(b"^Annotation\n!platform_table_begin\nID\tGene symbol\np1\tMYC\n!platform_table_end\n")


def matrix(platform, rows="p1\t1.5\t2\n"):
    return gzip.compress(
        '!Series_supplementary_file\t"ftp://x/suppl/GSE781_counts.csv.gz"\n'
        '!Series_supplementary_file\t"ftp://x/suppl/GSE781_RAW.tar"\n'
        f'!Sample_title\ta\tb\n!Sample_geo_accession\tGSM1\tGSM2\n!Sample_platform_id\t"{platform}"\t"{platform}"\n'
        f"!series_matrix_table_begin\nID_REF\tGSM1\tGSM2\n{rows}!series_matrix_table_end\n".encode()
    )


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        fault = self.server.faults.pop(0) if self.server.faults else None
        body = self.server.files.get(self.path)
        if fault == "stall":
            self.server.finished.wait(5)
        elif body is None or fault == "busy":
            self.send_error(503 if fault else 404)
        else:
            body = b"<html>Please sign in</html>" if fault == "portal" else body
            self.send_response(200)
            if fault != "hang up":
                self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[:-12] if fault in ("cut", "hang up") else body)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.faults, server.asked, server.finished = {PLATFORM: ANNOTATION}, [], [], threading.Event()
        for host in ("GEO", "STRING"):
            monkeypatch.setenv(f"FORESHOCK_{host}_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("FORESHOCK_CACHE", str(tmp_path))
        monkeypatch.setattr(download, "PAUSE_SECONDS", (0, 0))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.finished.set()
        server.shutdown()


def offer(server, folder, matrices):
    server.files[folder] = "".join(f'<a href="{name}">{name}</a>' for name in matrices).encode()
    server.files |= {folder + name: content for name, content in matrices.items()}


def test_a_series_comes_with_each_platform_and_is_cached(server):
    names = [f"GSE30550-GPL{number}_series_matrix.txt.gz" for number in (96, 97)]
    offer(server, "/series/GSE30nnn/GSE30550/matrix/", {names[0]: matrix("GPL96"), names[1]: matrix("GPL97")})
    paths = fetch("gse30550", notes=(notes := []))
    assert [path.name for path in paths] == [*names, "GPL97.annot.gz"]
    assert "no annotation file for GPL96" in notes[0]
    assert inspect_file(paths[1]).facts["Platform"] == "GPL97"
    server.files.clear()
    server.faults = ["busy"] * 9
    assert fetch("GSE30550") == paths


def test_a_sequencing_series_brings_its_tables(server):
    offer(server, "/series/GSEnnn/GSE781/matrix/", {"GSE781_series_matrix.txt.gz": matrix("GPL1", rows="")})
    server.files["/series/GSEnnn/GSE781/suppl/GSE781_counts.csv.gz"] = gzip.compress(b"gene,a,b\nMYC,1,2\n")
    assert [path.name for path in fetch("GSE781")] == ["GSE781_series_matrix.txt.gz", "GSE781_counts.csv.gz"]


def test_string_through_the_command(server):
    files = {
        "links": b"protein1 protein2 combined_score\n10090.P1 10090.P2 900\n",
        "info": b"#string_protein_id\tpreferred_name\n10090.P1\tMyc\n10090.P2\tMax\n",
    }
    for kind, content in files.items():
        server.files[f"/protein.{kind}.v12.0/10090.protein.{kind}.v12.0.txt.gz"] = gzip.compress(content)
    printed = CliRunner().invoke(app, ["fetch", "string", "--species", "Mouse"]).stdout
    assert read_network(printed.splitlines()[0]).iloc[0].tolist() == ["Myc", "Max", 900]


@pytest.mark.parametrize("fault", ["busy", "cut", "hang up", "stall", "portal"])
def test_a_fault_is_retried_and_leaves_no_partial_file(server, tmp_path, monkeypatch, fault):
    if fault == "stall":
        monkeypatch.setattr(download, "TIMEOUT_SECONDS", 0.5)
    server.faults = [fault] * 4
    with pytest.raises(ConnectionError, match="3 attempts"):
        fetch("GPL97")
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
    assert fetch("GPL97")[0].read_bytes() == ANNOTATION


def test_a_failed_refresh_keeps_the_old_file(server):
    (path,) = fetch("GPL97")
    server.faults = ["cut"] * 3
    with pytest.raises(ConnectionError):
        fetch("GPL97", refresh=True)
    assert path.read_bytes() == ANNOTATION


@pytest.mark.parametrize(
    ("name", "species", "message", "requests"),
    [
        ("GDS5", "human", "nothing at", 1),
        ("../GSE1", "human", "cannot be fetched", 0),
        ("string", "humna", "'human'", 0),
    ],
)
def test_a_mistake_is_not_retried(server, name, species, message, requests):
    with pytest.raises(InputError, match=message):
        fetch(name, species=species)
    assert len(server.asked) == requests
