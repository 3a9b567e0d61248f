"""How an option is declared, and how a function comes to take a group of them.

A group is a `TypedDict` whose keys are annotated with an `Option`. A function takes it as
`**options: Unpack[Group]`, so type checkers know each keyword.
"""

import functools
import inspect
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ParamSpec, TypeVar, get_args

_Arguments = ParamSpec("_Arguments")
_Value = TypeVar("_Value")


@dataclass(frozen=True, eq=False)
class Option:
    help: str
    default: object = None
    flag: str | None = None
    """Its name on the command line, if that is not the keyword's."""
    typed_as: object = None
    """Its type on the command line, if that is not the keyword's."""
    metavar: str | None = None
    minimum: int | None = None


def options_of(function: Callable[..., Any]) -> dict[str, tuple[Any, Option]]:
    """The type and the declaration of each keyword in the function's `**options`."""
    (group,) = get_args(function.__annotations__["options"])
    return {name: get_args(annotated) for name, annotated in group.__annotations__.items()}


def signature_with(
    function: Callable[..., Any], annotate: Callable[[str, Any, Option], object]
) -> inspect.Signature:
    """The function's signature, with each of its options spelt out as a keyword."""
    signature = inspect.signature(function)
    *own, _ = signature.parameters.values()
    keyword = functools.partial(inspect.Parameter, kind=inspect.Parameter.KEYWORD_ONLY)
    keywords = [
        keyword(name, default=option.default, annotation=annotate(name, kind, option))
        for name, (kind, option) in options_of(function).items()
    ]
    return signature.replace(parameters=[*own, *keywords])


def with_options(function: Callable[_Arguments, _Value]) -> Callable[_Arguments, _Value]:
    """Fill in the defaults of `**options`, refuse other keywords, and document each option."""
    declared = options_of(function)
    defaults: dict[str, Any] = {name: option.default for name, (_, option) in declared.items()}
    signature = signature_with(function, lambda name, kind, option: kind)

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> _Value:
        signature.bind(*arguments, **keywords)
        return function(*arguments, **(defaults | keywords))

    entries = "".join(
        f"\n{name} : {inspect.formatannotation(kind)}, default {option.default!r}\n"
        + textwrap.fill(option.help, 96, initial_indent="    ", subsequent_indent="    ")
        for name, (kind, option) in declared.items()
    )
    sections = (inspect.getdoc(function) or "").split("\n\n")
    call.__doc__ = "\n\n".join(s + entries if s.startswith("Parameters\n") else s for s in sections)
    vars(call)["__signature__"] = signature
    return call
