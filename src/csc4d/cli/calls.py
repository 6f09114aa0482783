"""What several verbs do around their one library call."""

import inspect
import re
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, get_args, get_type_hints

import csc4d
from csc4d.cli.options import flag, option
from csc4d.cli.progress import progress
from csc4d.cli.summary import summary


def with_settings(command: Any, verb: Callable[..., Any] | None) -> Callable[..., None]:
    """Return the command, with an option in place of ``**settings`` for each of the `Settings` that `verb` takes."""
    *own, _ = inspect.signature(command).parameters.values()
    if verb:
        taken, hints = inspect.signature(verb).parameters, get_type_hints(csc4d.Settings)
        texts = re.findall(r"^(\w+)\n((?:    .*\n?)+)", inspect.getdoc(csc4d.Settings) or "", re.M)
        for name, text in (pair for pair in texts if pair[0] in taken):
            kind: Any = next((k for k in (bool, int, float) if k in (hints[name], *get_args(hints[name]))), str)
            text, default = " ".join(text.replace("`", "").split()), taken[name].default
            text += "" if default is None or kind is bool else f" [default: {default}]"
            about = flag(f"--{name.replace('_', '-')}", text) if kind is bool else option(text)
            annotation = Annotated[kind | None, about]
            own.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation))
    called: Any = wraps(command)(lambda **options: command(**options))
    called.__signature__ = inspect.Signature(own)
    return called


def recover(task: Callable[..., Any], options: dict[str, Any]) -> None:
    """Call `task` with the options that were given, and print what it returns."""
    options = options | options["settings"]
    given = {name: value for name, value in options.items() if value is not None and name != "settings"}
    if "output" not in given and not given.get("dry_run"):
        raise csc4d.InputError("Name the file to write with -o.")
    if "atom_shape" in given:
        sizes = given["atom_shape"].lower().replace("x", " ").replace(",", " ").split()
        if len(sizes) != 4 or not all(size.isdecimal() for size in sizes):
            raise csc4d.InputError(f"The atom shape must be four whole numbers, such as 3,8,8,8, but is {sizes}.")
        given["atom_shape"] = tuple(map(int, sizes))
    given |= {name: given[name].lower() for name in ("method", "effort", "sampling", "time_basis") if name in given}
    with progress() as callback:
        result = task(**given, callback=callback)
    print(result if given.get("dry_run") else f"{result}\nWrote {given['output']}")


def make_capture(task: Callable[..., object], options: dict[str, Any]) -> None:
    """Call `task`, and print what the capture that it wrote holds."""
    with progress() as callback:
        task(**options, callback=callback)
        facts = csc4d.info(options["output"], callback=callback)
    print(summary(facts))
    print(f"Wrote {' and '.join(filter(None, (options['output'], options.get('save_rig'))))}")
