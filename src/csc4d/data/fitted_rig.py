"""The result of `calibrate`."""

from dataclasses import dataclass

from csc4d.data.rig import Rig
from csc4d.data.rig_words import rig_sentences


@dataclass(frozen=True, eq=False)
class FittedRig(Rig):
    """A rig that says how it was found.

    Attributes
    ----------
    turned
        What was done to the stated mask, such as ``transposed``.
    crop
        The top, bottom, left and right of the part of the detector that it covers, if not all.
    """

    turned: str = ""
    crop: tuple[int, ...] | None = None

    def __str__(self) -> str:
        lines = [f"The mask was {self.turned}."] if self.turned else []
        lines += ["It covers rows {}:{} and columns {}:{} of the detector.".format(*self.crop)] if self.crop else []
        return "\n".join(lines + rig_sentences(self.fitted)) or "The rig is right as it was stated."
