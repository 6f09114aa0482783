"""The `csc4d` command. Each verb reads its options, makes one library call, and prints."""

import atexit
import gc
import sys
from importlib import import_module
from typing import Annotated

import typer

import csc4d
from csc4d.cli.options import with_options
from csc4d.errors import Csc4dError

# Each is a function in the module of its name.
_VERBS = "demo simulate import_ calibrate reconstruct upscale encode decode compare report info convert"


def _version(asked: bool) -> None:
    if asked:
        print(f"csc4d {csc4d.__version__}")
        raise typer.Exit


def _top(
    version: Annotated[bool, typer.Option("--version", help="Print the version.", callback=_version)] = False,
) -> None:
    """Recover spectral video from compressive or low-resolution measurements."""


def build(arguments: list[str]) -> typer.Typer:
    """Return the application. Only the verb that is called gets its options, which would slow ``--help``."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback()(_top)
    for verb in _VERBS.split():
        name = verb.rstrip("_")
        library = getattr(csc4d, "import_capture" if name == "import" else name) if name in arguments[:1] else None
        app.command(name)(with_options(getattr(import_module(f"csc4d.cli.{verb}"), verb), library))
    return app


def main(arguments: list[str] | None = None) -> None:
    """Run the command. A user's mistake gets a sentence rather than a traceback."""
    if arguments is None:
        # Loading Numba makes a million objects that last as long as the process. Tracing them, then and at exit,
        # takes a third of a second.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
    try:
        build(sys.argv[1:] if arguments is None else arguments)(arguments, prog_name="csc4d")
    except (Csc4dError, OSError, MemoryError) as error:
        print(f"Error: {error}", file=sys.stderr)
        raise SystemExit(1) from None
