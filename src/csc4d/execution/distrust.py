"""The reasons, in plain words, not to trust a result."""

import math
from collections.abc import Iterator
from typing import Any

from csc4d.data.record import Record, percent

_MOST_ERROR, _MOST_CLIPPED, _MOST_LOST = 0.3, 0.01, 0.2
_LOUD_DB, _FEW = 22, 0.15  # the SNR; and the measurements for each voxel
_TOO_FINE = "the scene has more detail than these codes can tell apart"


def distrust(record: Record, recording: Any) -> Iterator[str]:
    """Yield a sentence for each reason."""
    count, clipped = math.prod(recording.sources[0].shape), record.get("clipped_pixels", 0)
    if (error := record.get("estimated_error") or 0) > _MOST_ERROR:
        snr, share = record["noise"].get("snr_db", math.inf), count / math.prod(recording.video_shape)
        lost, misplaced = (record["left_out_pixels"] - clipped) / count, record.get("rig", {}).get("mismatch", 0)
        causes = {
            f"noise, or an error of the rig, is as large as {snr:.0f} dB SNR": snr < _LOUD_DB,
            f"there is only one measurement for {1 / share:.0f} unknowns": share < _FEW,
            f"{percent(lost)} of the pixels are left out": lost > _MOST_LOST,
            "the mask is blurred or out of place": misplaced > 0,
        }
        why = "; ".join(cause for cause, holds in causes.items() if holds)
        yield f"Do not trust this result: it is probably wrong by {error:.0%}. Why: {why or _TOO_FINE}."
    if clipped > _MOST_CLIPPED * count:
        yield (
            f"Do not trust the brightest parts: {percent(clipped / count)} of the pixels were clipped, so they may be "
            "far too dark. Shorten the exposure."
        )
