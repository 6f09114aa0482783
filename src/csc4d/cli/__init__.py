"""The `csc4d` command. Each verb reads its options, makes one library call, and prints."""

import atexit
import gc
import sys
from importlib import import_module

import typer

from csc4d.errors import Csc4dError

# verb: the module of this package that holds a function of that name
_VERBS: dict[str, str] = {
    "demo": "showing",
    "simulate": "capturing",
    "import": "capturing",
    "reconstruct": "recovering",
    "upscale": "recovering",
    "encode": "coding",
    "decode": "coding",
    "compare": "inspecting",
    "report": "showing",
    "info": "inspecting",
    "convert": "inspecting",
}


def build() -> typer.Typer:
    """Return the application."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback(help="Recover spectral video from compressive or low-resolution measurements.")(lambda: None)
    for verb, module in _VERBS.items():
        app.command(verb)(getattr(import_module(f"csc4d.cli.{module}"), "import_" if verb == "import" else verb))
    return app


def main(arguments: list[str] | None = None) -> None:
    """Run the command. A user's mistake gets a sentence rather than a traceback."""
    if arguments is None:
        # Loading Numba makes a million objects that last as long as the process. Tracing them, then and at exit,
        # takes a third of a second.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
    try:
        build()(arguments, prog_name="csc4d")
    except (Csc4dError, OSError, MemoryError) as error:
        print(f"Error: {error}", file=sys.stderr)
        raise SystemExit(1) from None
