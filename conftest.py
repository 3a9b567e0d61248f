"""Keeps every test, doctests too, away from the user's folders and from the datasets' hosts."""

import os
from urllib.parse import urlsplit

import pytest
import requests
from hypothesis import settings

os.environ.setdefault("POT_BACKEND_DISABLE_PYTORCH", "1")
settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True, scope="session")
def _private_session(tmp_path_factory):
    send = requests.Session.send

    def loopback_only(session, request, **options):
        assert urlsplit(request.url).hostname == "127.0.0.1", f"a test asked for {request.url}"
        return send(session, request, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SALIENCY_BENCH_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("SALIENCY_BENCH_DATA", str(tmp_path_factory.mktemp("data")))
        patch.delenv("SALIENCY_BENCH_CACHE_GB", raising=False)
        patch.setattr(requests.Session, "send", loopback_only)
        yield
