import sys
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import pytest

from saliency_bench.cli import main
from saliency_bench.core import downloads
from tests.support import make_study


@pytest.fixture(autouse=True)
def _private_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("SALIENCY_BENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("SALIENCY_BENCH_DATA", str(tmp_path / "data"))
    monkeypatch.chdir(tmp_path)


@dataclass
class Finished:
    code: int
    out: str
    err: str


@pytest.fixture
def bench(capsys, monkeypatch):
    """Runs the command in this process, and checks its exit status."""

    def run(*arguments, code=0):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["bench", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        finished = Finished(stopped.value.code or 0, *capsys.readouterr())
        assert finished.code == code, finished.err
        return finished

    return run


@pytest.fixture
def study(tmp_path):
    return make_study(tmp_path / "study")


@pytest.fixture
def server(monkeypatch):
    """A loopback host. `files` maps paths to contents; `cut` breaks off every answer halfway, or
    after so many bytes; `ranges` lets a download go on from where it stopped."""
    monkeypatch.setattr(downloads, "PAUSES", (0, 0))

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            host.asked.append(self.path)
            content = host.files.get(self.path)
            if content is None or host.busy:
                host.busy = max(0, host.busy - 1)
                return self.send_error(404 if content is None else 503)
            start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if host.ranges else 0
            if start >= len(content):
                return self.send_error(416)
            self.send_response(206 if start else 200)
            if host.ranges:
                self.send_header("Accept-Ranges", "bytes")
            if start:
                self.send_header(
                    "Content-Range", f"bytes {start}-{len(content) - 1}/{len(content)}"
                )
            self.send_header("Content-Length", str(len(content) - start))
            self.end_headers()
            body = content[start:][: len(content) // 2 if host.cut is True else host.cut or None]
            host.sent += len(body)
            self.wfile.write(body)
            self.wfile.flush()
            return host.before_closing()

        def log_message(self, *arguments):
            pass

    host = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    host.files, host.asked, host.cut, host.before_closing = {}, [], False, lambda: None
    host.ranges, host.busy, host.sent = False, 0, 0
    host.url = f"http://127.0.0.1:{host.server_port}"
    threading.Thread(target=host.serve_forever, args=(0.02,), daemon=True).start()
    yield host
    host.shutdown()
    host.server_close()


@pytest.fixture
def two_studies(tmp_path):
    return make_study(tmp_path / "one", "ab"), make_study(tmp_path / "two", "cd", seed=1)


@pytest.fixture
def table(study):
    table = pd.DataFrame(study.rows, columns=["image", "subject", "x", "y"])
    table["place"] = table.groupby(["image", "subject"]).cumcount() + 1
    table["onset"] = 250 * (table.place - 1)
    table["duration"] = 100 * np.random.default_rng(1).integers(1, 4, len(table))
    table["group"] = np.where(table.subject < "s2", "young", "old")
    table.to_csv(study.table, index=False)
    return table
