"""Resuming never gives a short file, or a mixture of two versions."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest

import saliency_bench as sb
from saliency_bench.core import downloads

OLD, NEW = (np.random.RandomState(seed).bytes(1000) for seed in (0, 1))
DATES = "Mon, 01 Jan 2024 00:00:00 GMT", "Tue, 02 Jan 2024 00:00:00 GMT"


@pytest.fixture
def host(monkeypatch):
    """A loopback server that gives `answers` in turn, and then 404. It records the requests."""
    monkeypatch.setattr(downloads, "PAUSES", (0, 0))

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append((self.headers["Range"], self.headers["If-Range"]))
            status, headers, body = server.answers.pop(0) if server.answers else (404, {}, b"")
            self.send_response(status)
            for name, value in {"Accept-Ranges": "bytes", **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    file = downloads.Download(f"http://127.0.0.1:{server.server_port}/file", "file")
    server.asked, server.fetch = [], lambda: downloads.download(file, Path("out"), "").read_bytes()
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def whole(content, headers=None, sent=None):
    return 200, {"Content-Length": len(content), **(headers or {})}, content[:sent]


def piece(content, start, stop, headers=None, total=None):
    span = {"Content-Range": f"bytes {start}-{stop - 1}/{total or len(content)}"}
    return 206, {"Content-Length": stop - start, **span, **(headers or {})}, content[start:stop]


@pytest.mark.parametrize("total", [None, "*"])
def test_short_and_overlapping_pieces_add_up_to_the_file(host, total):
    spans = (300, 500), (400, 900), (900, 1000)
    host.answers = [whole(OLD, sent=300), *(piece(OLD, *span, total=total) for span in spans)]
    assert host.fetch() == OLD
    assert [span for span, _ in host.asked] == [None, "bytes=300-", "bytes=500-", "bytes=900-"]
    assert {path.name for path in Path("out").iterdir()} <= {"file", ".file.lock"}


@pytest.mark.parametrize("answer", [piece(OLD, 600, 1000), (206, {}, OLD[300:700])])
def test_a_piece_that_does_not_fit_starts_the_download_again(host, answer):
    host.answers = [whole(OLD, sent=300), answer, whole(OLD)]
    assert host.fetch() == OLD


def test_a_server_that_never_sends_the_rest_is_an_error(host):
    host.answers = [piece(OLD, 0, 500)] * 9
    with pytest.raises(sb.BenchError, match="only a part"):
        host.fetch()
    assert not Path("out/file").exists()


@pytest.mark.parametrize("obeys_if_range", [True, False])
@pytest.mark.parametrize(
    ("before", "after", "new", "if_range"),
    [
        ({"ETag": '"1"'}, {"ETag": '"2"'}, NEW, '"1"'),
        (*({"ETag": 'W/"1"', "Last-Modified": date} for date in DATES), NEW, DATES[0]),
        ({}, {}, NEW + b"longer", None),
    ],
    ids=["tag", "date", "length"],
)
def test_a_file_that_changed_between_commands(host, before, after, new, if_range, obeys_if_range):
    host.answers = [whole(OLD, before, sent=300)]
    with pytest.raises(sb.BenchError, match="HTTP 404"):
        host.fetch()
    host.answers = [piece(new, 300, len(new), after)] * (not obeys_if_range) + [whole(new, after)]
    assert host.fetch() == new
    assert host.asked[2] == ("bytes=300-", if_range)
