"""Recover spectral video from compressive or low-resolution measurements by 4D convolutional sparse coding.

Arrays are ``(frame, band, row, col)``, and measurements ``(frame, shot, row, col)``.
"""

import lazy_loader

__version__ = "0.1.0"

# `__init__.pyi` lists the public names. Each loads on first use, which keeps `import csc4d` quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
