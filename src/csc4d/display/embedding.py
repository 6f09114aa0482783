"""Pictures, figures and values as text that a page can hold."""

import base64
import io
from typing import Any

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from PIL import Image

_MISSING = 65535  # as in viewer.js
_FIGURE_DPI = 130


def _text(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _address(save: Any, **options: Any) -> str:
    stream = io.BytesIO()
    save(stream, format="png", **options)
    return f"data:image/png;base64,{_text(stream.getvalue())}"


def embed_picture(picture: np.ndarray) -> str:
    """Return the address of a ``(row, col, 3)`` picture of bytes."""
    return _address(Image.fromarray(picture).save, compress_level=3)


def embed_map(values: np.ndarray, scale: ScalarMappable) -> str:
    """Return the address of a ``(row, col)`` map, at one byte a pixel."""
    levels = np.rint(254 * np.clip(np.ma.filled(scale.norm(values), np.nan), 0, 1))
    image = Image.fromarray(np.nan_to_num(levels, nan=255).astype(np.uint8))
    image.putpalette(scale.cmap(np.append(np.linspace(0, 1, 255), np.nan), bytes=True)[:, :3].tobytes())
    return _address(image.save, compress_level=3)


def embed_figure(figure: Figure) -> tuple[str, int]:
    """Return the address of a figure, and the width to show it at."""
    return _address(figure.savefig, dpi=_FIGURE_DPI), round(100 * figure.get_figwidth())


def embed_values(frame: np.ndarray) -> tuple[str, str]:
    """Return a ``(band, row, col)`` frame as 16-bit codes, and each band's value at code 0 and step per code."""
    values = np.where(np.isfinite(frame), frame, np.nan).astype(np.float64)
    low, high = (np.nan_to_num(pick.reduce(values, axis=(1, 2), keepdims=True)) for pick in (np.fmin, np.fmax))
    step = (high - low) / (_MISSING - 1)
    codes = np.nan_to_num(np.rint((values - low) / np.where(step > 0, step, 1)), nan=_MISSING)
    return _text(codes.astype("<u2").tobytes()), _text(np.hstack([low, step]).astype("<f8").tobytes())
