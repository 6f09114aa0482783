"""A capture as the run that made a result saw it."""

from dataclasses import replace

import numpy as np

from csc4d._backend.arrays import Region
from csc4d._backend.pieces import Lazy
from csc4d.calibration.flicker import steadied
from csc4d.calibration.unknown_edges import without_unknown_edges
from csc4d.data.capture import Capture
from csc4d.data.record import Record
from csc4d.errors import InputError


def as_fitted(capture: Capture, record: Record | None) -> Capture:
    """Return the capture with the rig that the `record` holds, and NaN at the readings that it left out."""
    record = record or {}
    try:
        fitted = record.get("rig")
        if offset := (record.get("settings") or {}).get("mask_offset"):  # as release 0.1.0 recorded it
            fitted = {"down": [offset[0]] * 2, "right": [offset[1]] * 2}
        capture = capture if fitted is None else replace(capture, rig=capture.rig.with_fitted(fitted))
        if "shot_gains" in record:
            capture = steadied(capture, np.reshape(record["shot_gains"], capture.measurements.shape[:2]))
        outliers = record.get("outliers") or {}
        hot, rays = (np.array(outliers.get(name, ()), int).reshape(-1, n) for name, n in (("hot", 2), ("rays", 4)))
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(f"The video's record of its rig is damaged ({error}).") from None
    capture = without_unknown_edges(capture)
    source = capture.measurements

    def read(region: Region) -> np.ndarray:
        block = np.array(source[region], np.float32)
        for places in (hot, rays):
            axes = region[-places.shape[1] :]
            inside = places - [part.start for part in axes]
            block[..., *inside[np.all((inside >= 0) & (inside < block.shape[-len(axes) :]), axis=1)].T] = np.nan
        return block

    return replace(capture, measurements=Lazy(tuple(source.shape), np.dtype(np.float32), read))
