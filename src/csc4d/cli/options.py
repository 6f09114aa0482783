"""A verb's options are the keywords of its library call, and their help is that call's docstring."""

import inspect
import re
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, get_args, get_type_hints

import typer

import csc4d
from csc4d.cameras import CAMERAS
from csc4d.cli.progress import progress

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
_NUMBER_LISTS = {"drop": "frame numbers such as 3,17", "atom_shape": "four whole numbers such as 3,8,8,8"}
_ANY_CASE = "method", "effort", "sampling", "time_basis"


def argument(text: str) -> Any:
    """Return a required argument."""
    return typer.Argument(help=text)


def output(text: str) -> Any:
    """Return ``-o``."""
    return typer.Option("--output", "-o", help=text, metavar="PATH")


def with_options(command: Any, verb: Any) -> Callable[..., None]:
    """Return the command, with an option in place of ``**options`` for each keyword of `verb` that it lacks."""
    own = [p for p in inspect.signature(command).parameters.values() if p.kind is not p.VAR_KEYWORD]
    keywords, hints = (inspect.signature(verb).parameters, get_type_hints(verb)) if verb else ({}, {})
    for name in (name for name in keywords if name not in {"callback", *(parameter.name for parameter in own)}):
        if (text := _help(verb, name)).startswith("Python only"):
            continue
        text = re.sub(r"(?<!`)`(\w+)`", lambda word: _flag(word[1]) if word[1] in keywords else word[1], text)
        text, default = text.replace("`", ""), keywords[name].default
        text += f" One of {', '.join(CAMERAS)}." if name == "sensor" else ""
        kinds = () if name in _NUMBER_LISTS or str in get_args(hints[name]) else (hints[name], *get_args(hints[name]))
        kind: Any = next((kind for kind in (bool, int, float) if kind in kinds), str)
        text += f" [default: {default}]" if kind is not bool and default not in (None, ()) else ""
        flags = _flag(name) + (f"/{_flag(f'no_{name}')}" if default is True else "")
        annotation = Annotated[kind | None, typer.Option(flags, help=text, show_default=False)]
        own.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation))
    called: Any = wraps(command)(lambda **given: command(**{k: _read(k, v) for k, v in given.items() if v is not None}))
    called.__signature__ = inspect.Signature(own)
    return called


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _help(owner: Any, name: str) -> str:
    """Return what a docstring says of a parameter. One that ends in "see `other`." leads on to that."""
    entries = re.findall(r"^(\w[\w, ]*)\n((?:    .*\n?)+)", inspect.getdoc(owner) or "", re.M)
    text = " ".join(next((text for names, text in entries if name in names.split(", ")), "").split())
    other = re.search(r"(?:[Ss]ee|[Aa]s for) `(\w+)`\.$", text)
    return _help(getattr(csc4d, other[1]), name) if other else text


def _read(name: str, value: Any) -> Any:
    if name not in _NUMBER_LISTS:
        return value.lower() if name in _ANY_CASE else value
    words = re.findall(r"[^,x\s]+", value.lower())
    if not all(word.isdecimal() for word in words):
        raise csc4d.InputError(f"{_flag(name)} takes {_NUMBER_LISTS[name]}, but got {value!r}.")
    return tuple(map(int, words))


def call(verb: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """Call the library, with a progress bar."""
    with progress() as callback:
        return verb(*arguments, **options, callback=callback)


def check_named(path: str | None, options: dict[str, Any]) -> None:
    """Refuse a run whose result would go nowhere."""
    if path is None and not options.get("dry_run"):
        raise csc4d.InputError("Name the file to write with -o.")
