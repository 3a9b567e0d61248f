"""The `bench` command. Each command imports what it needs when it runs, so that help is instant."""

import errno
import faulthandler
import io
import os
import sys
import threading
import time

import typer

from saliency_bench.cli import housekeeping, modelling, publishing, scoring
from saliency_bench.cli.options import Command
from saliency_bench.core import __version__
from saliency_bench.core.errors import BenchError
from saliency_bench.core.startup import prepare_process

_INTERRUPTED = 130

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    scoring.run,
    scoring.score,
    scoring.regions,
    modelling.predict,
    publishing.export,
    publishing.validate,
    modelling.fit,
    modelling.tune,
    publishing.report,
    publishing.figure,
    publishing.compare,
    publishing.reproduce,
    housekeeping.fetch,
    housekeeping.inspect,
    housekeeping.cache,
):
    app.command(cls=Command)(command)
app.command("list", cls=Command)(housekeeping.list_plugins)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"saliency-bench {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, help="Show the version."
    ),
) -> None:
    """Evaluate models of where people look. Try: bench run --model gaussian --dataset demo"""


def main() -> None:
    prepare_process()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A legacy console has no arrows.
    try:
        faulthandler.enable(sys.__stderr__ or 2)  # A crash in compiled code names its caller.
        app(prog_name="bench")
    except SystemExit as stop:
        if stop.code == _INTERRUPTED:
            _abandon_hung_threads()
        raise
    except (BenchError, OSError) as error:
        if os.environ.get("SALIENCY_BENCH_DEBUG"):
            raise
        print(f"Error: {_message(error)}", file=sys.stderr)
        sys.exit(2)


def _abandon_hung_threads() -> None:
    """Python would wait for them, and Ctrl-C would have to be pressed again."""
    from saliency_bench.execution.threads import WORKER_NAME

    deadline = time.monotonic() + 1
    for thread in threading.enumerate():
        if thread.name.startswith(WORKER_NAME):
            thread.join(max(0, deadline - time.monotonic()))
            if thread.is_alive():
                sys.stdout.flush()
                os._exit(_INTERRUPTED)


def _message(error: Exception) -> str:
    if not isinstance(error, OSError) or not error.strerror:
        return str(error)
    text = f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        text += " Free some disk space (see bench cache info) and run the same command again."
    return text
