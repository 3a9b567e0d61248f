"""Checking the content of a file against a type."""

from functools import cache
from typing import Any, TypeVar

from saliency_bench.core.errors import refuse

_Type = TypeVar("_Type")


def validated(kind: type[_Type], content: object, subject: str) -> _Type:
    """The content as that type, or an error that names each faulty key."""
    from pydantic import ValidationError

    try:
        value: _Type = _adapter(kind).validate_python(content)  # type: ignore[arg-type]
    except ValidationError as error:
        refuse(subject, [f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()])
    return value


@cache
def _adapter(kind: type) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(kind)
