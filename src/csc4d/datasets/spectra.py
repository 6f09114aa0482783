"""Measured spectra, from colour-science."""

from types import ModuleType

import numpy as np


def colour_science() -> ModuleType:
    """Return the `colour` package, which takes seconds to import."""
    # Its import switches NumPy to a legacy way of printing, for the whole process.
    with np.printoptions():
        import colour

    return colour


def reflectances(wavelengths: np.ndarray) -> dict[str, np.ndarray]:
    """Return the patches of the ColorChecker and the Preferred Memory Colour chart, at `wavelengths` in nm."""
    charts = colour_science().SDS_COLOURCHECKERS
    patches = {**charts["BabelColor Average"], **charts["PMC"]}
    return {name: np.interp(wavelengths, patch.wavelengths, patch.values) for name, patch in patches.items()}
