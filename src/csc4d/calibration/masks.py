"""From a mask as a lab recorded it to the transmission that a `Rig` holds."""

from dataclasses import replace

import numpy as np

from csc4d._backend.arrays import Region, Source
from csc4d._backend.pieces import Lazy, pieces, shape_of
from csc4d.data.calibration import Calibration
from csc4d.data.rig import Rig
from csc4d.errors import InputError

# Outside the scene, a mask cube in detector coordinates may have this share of its mean brightness, as stray light.
_STRAY_SHARE = 0.2


def to_scene(rig: Rig) -> Rig | None:
    """Return the same camera, given a rig whose mask cube is in detector coordinates; None if no scene would remain.

    Each band's mask is cut out where that band lands. The cube already holds any fraction of a pixel by which the
    mask moves, so the shifts are rounded rather than the mask interpolated.
    """
    rig = replace(rig, shifts=tuple(np.floor(np.array(rig.shifts) - min(rig.shifts) + 0.5).tolist()))
    cube, corners = rig.mask, np.array(rig.offsets, int)
    rows, cols = (int(size) for size in cube.shape[3:] - corners.max(axis=0))

    def read(region: Region) -> np.ndarray:
        block = np.empty(shape_of(region), cube.dtype)
        for at, band in enumerate(range(region[2].start, region[2].stop)):
            window = [
                slice(p.start + shift, p.stop + shift) for p, shift in zip(region[3:], corners[band], strict=True)
            ]
            block[:, :, at] = cube[*region[:2], band, *window]
        return block

    return replace(rig, mask=Lazy((*cube.shape[:3], rows, cols), cube.dtype, read)) if min(rows, cols) > 0 else None


def check_cut(cube: Source, cut: Source) -> None:
    """Refuse a cut by `to_scene` that loses light: the dispersion that was given is not the cube's."""
    whole, kept = (np.zeros(cube.shape[2]) for _ in range(2))
    for total, mask in ((whole, cube), (kept, cut)):
        for region, values in pieces(mask):
            total[region[2]] += np.nansum(values, axis=(0, 1, 3, 4), dtype=np.float64)
    outside = 1 - np.prod(cut.shape) / np.prod(cube.shape)
    if np.sum(whole - kept) > _STRAY_SHARE * outside * np.sum(whole):
        raise InputError(
            "The mask cube is as large as the detector, but has light outside where this dispersion puts each band. "
            "Check the sensor, step and direction; for raw monochromatic captures, add --raw-mask and --dark."
        )


def from_captures(raw: Source, calibration: Calibration) -> Lazy:
    """Turn raw captures of an evenly lit mask into transmission: less the dark, over the flat, brightest near one.

    One scale serves all bands, so the cube keeps the spectral response. A bad pixel becomes opaque.
    """
    calibration.check(tuple(raw.shape[3:]))

    def corrected(region: Region) -> np.ndarray:
        return np.nan_to_num(calibration.correct(np.asarray(raw[region]), region[3:]), posinf=0, neginf=0)

    # A percentile, so that a hot pixel does not set the scale.
    light = Lazy(tuple(raw.shape), np.dtype(np.float32), corrected)
    peak = max(float(np.percentile(values, 99.9, axis=(3, 4)).max()) for _, values in pieces(light, whole=2))
    if not peak > 0:
        raise InputError("The raw mask is no brighter than the dark frame.")
    return Lazy(light.shape, light.dtype, lambda region: corrected(region) / peak)


def checked_mask(mask: Source) -> Lazy:
    """Return a mask of bytes or floats with the same values, once they are known to be finite and not all zero."""
    passes = False
    for _, values in pieces(mask):
        if not np.isfinite(values).all():
            raise InputError("The mask holds NaN or infinite values. Set them to 0, which is opaque.")
        passes = passes or bool(values.any())
    if not passes:
        raise InputError("The mask is zero everywhere, so it passes no light.")
    kind = np.uint8 if mask.dtype in (np.bool_, np.uint8) else np.float32
    return Lazy(tuple(mask.shape), np.dtype(kind), mask.__getitem__)
