"""The error that users see, and helpers that write its message."""

import difflib
import errno
from collections.abc import Iterable, Sequence

_LISTED_PROBLEMS = 40


class BenchError(ValueError):
    """Bad input or a failed step, with a message that names the cause."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> BenchError:
    choices = sorted(known)
    nearest = difflib.get_close_matches(name.lower(), choices, n=1, cutoff=0.5)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    return BenchError(f"Unknown {kind} '{name}'.{hint} Known: {', '.join(choices) or 'none'}.")


def refuse(subject: str, problems: Sequence[str]) -> None:
    """Raise one error that lists all problems, if there are any."""
    if not problems:
        return
    lines = [f"  - {problem}" for problem in problems[:_LISTED_PROBLEMS]]
    if len(problems) > _LISTED_PROBLEMS:
        lines.append(f"  ... and {len(problems) - _LISTED_PROBLEMS} more")
    raise BenchError("\n".join([f"{subject}:", *lines]))


def is_disk_full(error: BaseException) -> bool:
    codes = errno.ENOSPC, errno.EDQUOT, errno.EFBIG
    return isinstance(error, OSError) and error.errno in codes


def abridged(names: Iterable[str], shown: int = 8) -> str:
    listed = list(names)
    rest = f" and {len(listed) - shown} more" if len(listed) > shown else ""
    return ", ".join(listed[:shown]) + rest
