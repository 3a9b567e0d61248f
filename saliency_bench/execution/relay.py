"""Lets worker processes call back into the process that started them, which owns the GPU."""

import secrets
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

_parent: Address | None = None


def in_parent(function: Callable[..., _Value], *arguments: object) -> _Value:
    """Outside a worker process, an ordinary call."""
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

    with Listener(backlog=128, authkey=key) as listener:
        accepting = threading.Thread(target=accept, daemon=True)
        accepting.start()
        try:
            yield listener.address, key
        finally:
            over.set()
            Client(listener.address).close()  # Nothing else ends a wait for a connection.
            accepting.join()


def _answer(connection: Connection) -> None:
    with connection, suppress(OSError, EOFError):
        while True:
            function, arguments = connection.recv()
            try:
                answer = function(*arguments)
            except Exception as error:
                answer = error
            connection.send(answer)
