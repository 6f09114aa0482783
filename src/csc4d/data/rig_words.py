"""What calibration found, in words."""

from collections.abc import Mapping
from typing import Any


def rig_sentences(fitted: Mapping[str, Any]) -> list[str]:
    """Put a rig's `fitted` into words."""

    def span(name: str, power: float = 1.0) -> str:
        ends = (f"{abs(value) ** power * (1 if value >= 0 else -1):.2g}" for value in fitted.get(name, (0, 0)))
        return " to ".join(dict.fromkeys(ends))

    sentences = []
    if fitted.keys() & {"down", "right"}:
        sentences.append(f"The mask lies {span('down')} pixels down and {span('right')} right of its stated place.")
    if fitted.keys() & {"tall", "wide"}:
        sentences.append(f"The mask is blurred by {span('tall', 0.5)} pixels down and {span('wide', 0.5)} across.")
    if any(" to " in sentence for sentence in sentences):
        sentences.append("Ranges run from the first band to the last.")
    if "rotation" in fitted:
        sentences.append(f"The mask is turned {fitted['rotation']:.2f}° clockwise.")
    if "stretch" in fitted:
        sentences.append(f"The mask is stretched by {fitted['stretch']:.2%}.")
    if "late" in fitted:
        sentences.append(
            f"The camera started at code {fitted['late']} of its cycle of {fitted['cycle']}, counted from 0."
        )
    if "dark_level" in fitted:
        sentences.append(f"The dark level is {fitted['dark_level']:.3g}.")
    if "mismatch" in fitted:
        sentences.append(f"Up to {fitted['mismatch']:.1%} of the light may still be misplaced.")
    return sentences


def side_sentence(side: Mapping[str, Any]) -> str:
    """Put a side camera into words."""
    return "Its gamma is {:g}, and it lies {:g} pixels down and {:g} right.".format(side["gamma"], *side["shift"])
