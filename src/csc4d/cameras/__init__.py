"""The kinds of camera. To add one, write its `Camera` in a file of its own, and name it here."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from csc4d.errors import InputError

if TYPE_CHECKING:
    from csc4d.cameras.camera import Camera

CAMERAS = {
    "3d-cassi": "csc4d.cameras.cassi_3d:CAMERA",
    "c-cassi": "csc4d.cameras.c_cassi:CAMERA",
    "sd-cassi": "csc4d.cameras.sd_cassi:CAMERA",
    "cacti": "csc4d.cameras.cacti:CAMERA",
}


def camera_named(name: str | None) -> "Camera":
    """Return the camera that ``--sensor`` calls `name`."""
    if name is None or name not in CAMERAS:
        problem = "Name the camera with --sensor" if name is None else f"Unknown sensor {name!r}"
        raise InputError(f"{problem}: choose one of {', '.join(CAMERAS)}.")
    return resolve_name(CAMERAS[name])
