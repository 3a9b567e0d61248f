"""Lets worker processes call back into the process that started them, which owns the GPU."""

import os
import secrets
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Connection, Listener
from typing import Any, TypeVar

_Value = TypeVar("_Value")
Address = tuple[Any, bytes]
"""A local socket or pipe, and the key that it asks for."""

_LONGEST_TEMPORARY_FOLDER = 64
"""In bytes. Python adds up to 32, and a socket's path may have 103 on macOS and 107 on Linux."""

_parent: Address | None = None


def in_parent(function: Callable[..., _Value], *arguments: object) -> _Value:
    """Call a function in the parent process, or directly if this is not a worker."""
    if _parent is None:
        return function(*arguments)
    _connection(_parent).send((function, arguments))
    answer: _Value | Exception = _connection(_parent).recv()
    if isinstance(answer, Exception):
        raise answer
    return answer


def is_worker() -> bool:
    return _parent is not None


def set_parent(address: Address) -> None:
    global _parent
    _parent = address


@cache
def _connection(address: Address) -> Connection:
    return Client(address[0], authkey=address[1])


@contextmanager
def answering_workers() -> Iterator[Address]:
    key, over = secrets.token_bytes(32), threading.Event()

    def accept() -> None:
        while not over.is_set():
            with suppress(OSError, EOFError, AuthenticationError):
                threading.Thread(target=_answer, args=(listener.accept(),), daemon=True).start()

    with Listener(_short_address(), backlog=128, authkey=key) as listener:
        accepting = threading.Thread(target=accept, daemon=True)
        accepting.start()
        try:
            yield listener.address, key
        finally:
            over.set()
            Client(listener.address).close()  # Nothing else ends a wait for a connection.
            accepting.join()


def _short_address() -> str | None:
    """None, for the default in the temporary folder, unless that path is too long for a socket."""
    if os.name != "posix" or len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_TEMPORARY_FOLDER:
        return None
    # On Linux, a name that starts with a zero byte needs no file.
    prefix = "\0" if sys.platform == "linux" else "/tmp/"
    return f"{prefix}saliency-bench-{secrets.token_hex(8)}"


def _answer(connection: Connection) -> None:
    with connection, suppress(OSError, EOFError):
        while True:
            function, arguments = connection.recv()
            try:
                answer = function(*arguments)
            except Exception as error:
                answer = error
            connection.send(answer)
