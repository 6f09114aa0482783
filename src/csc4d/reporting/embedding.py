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
    codes, scales = np.full(frame.shape, _MISSING, "<u2"), np.zeros((len(frame), 2), "<f8")
    for band, picture in enumerate(frame):
        known = np.isfinite(picture)
        values = picture[known].astype(np.float64)
        if values.size:
            scales[band] = low, step = values.min(), np.ptp(values) / (_MISSING - 1)
            codes[band, known] = np.rint((values - low) / (step or 1))
    return _text(codes.tobytes()), _text(scales.tobytes())
