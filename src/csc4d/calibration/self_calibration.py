"""Fit a rig to its own captures. A right one is left as it is, and a wrong one is put right or refused."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from csc4d._backend.threads import parallel
from csc4d.calibration.confirmation import confirmed
from csc4d.calibration.evidence import Evidence, clear, moved, repeats
from csc4d.calibration.optics_fit import fit_optics, needs_fitting
from csc4d.calibration.sample import Sample
from csc4d.data.capture import Capture
from csc4d.data.rig import Direction, Rig
from csc4d.errors import MismatchError

_GLANCE, _STUDY = 700_000, 1_900_000  # voxels of the mask in a sample
_LEAST_BLOCKS, _NEAR, _FAR, _AS_GOOD = 4, 24, 256, 0.93
_MOST_CODES = 128  # starts of a cycle that are tried
_OPPOSITE: dict[Direction, Direction] = {"right": "left", "left": "right", "up": "down", "down": "up"}
_ADVICE = "If the description is right after all, pass --no-check."
_UNSEEN = "The mask's pattern does not show in the measurements. It is wrong, or noise hides the colours."


@dataclass(frozen=True)
class Finding:
    """The `rig` as it really is, whether its mask was `seen`, how it was `turned`, and any reason to `doubt` it."""

    rig: Rig
    seen: bool = True
    turned: str = ""
    doubt: str | None = None


def self_calibrate(captures: Sequence[Capture], *, thorough: bool = False) -> Finding:
    """Fit the rig that the captures share. Only a `thorough` fit always searches far, and turns the mask.

    Raises `MismatchError` if no rig like this one explains them.
    """
    rig, turned = captures[0].rig, ""
    unchanged = Finding(rig, seen=False)
    if repeats(rig):
        return unchanged
    sample = Sample.of(captures, _STUDY if thorough else _GLANCE)
    if sample is None or len(sample.measured) < _LEAST_BLOCKS:
        return unchanged
    evidence = Evidence(sample, rig)
    if (restarted := _restarted(evidence, rig)) is not rig:
        rig, evidence = restarted, Evidence(sample, restarted)
    shown, contradicted = evidence.shows(evidence.stated), evidence.contradicted()
    _check_step(evidence, rig)
    if (in_doubt := contradicted or not shown) and not thorough:
        sample = Sample.of(captures, _STUDY) or sample
        evidence = Evidence(sample, rig)
    if thorough or in_doubt:
        _check_direction(evidence, rig)
        found, turned = _placed(captures, sample, evidence, far=thorough or not evidence.shows(evidence.stated))
        if turned and not thorough:
            raise MismatchError(
                f"The measurements show this mask {turned}. `csc4d calibrate` on this capture saves the rig put right, "
                f"for --rig. {_ADVICE}"
            )
        evidence, rig = evidence if found is rig else Evidence(sample, found), found
    shown, rig = evidence.shows(evidence.stated), _hopped(evidence, rig)
    if not shown and not contradicted and evidence.colour() < 1.4:
        # Shots that are all alike show a grey scene, which any complementary code recovers.
        return replace(unchanged, doubt=None if evidence.colour() < 0.3 else _UNSEEN)
    if not (thorough or in_doubt):
        if not needs_fitting(sample, rig):
            return Finding(rig)
        sample = Sample.of(captures, _STUDY) or sample
    fitted = fit_optics(sample, rig)
    rig = confirmed(captures[0], rig, fitted)
    # A mask that is much blurred may show only once that is known.
    evidence = Evidence(sample, rig)
    if not shown and not evidence.shows(evidence.stated):
        raise MismatchError(
            "The measurements show no trace of this mask, in any place or way up. Check that it belongs to them, and "
            f"that the dispersion is right. {_ADVICE}"
        )
    return Finding(_hopped(evidence, rig), turned=turned)


def _restarted(evidence: Evidence, rig: Rig) -> Rig:
    """Return the rig with its list of codes started where it shows in the sample, if it does anywhere."""
    if rig.mask.shape[:2] == (1, 1):
        return rig
    corners = np.asarray(rig.mask[: -(-2 * _MOST_CODES // rig.mask.shape[1]), :, :, :16, :16])
    codes = corners.reshape(-1, *corners.shape[2:])
    cycle = next(n for n in range(1, len(codes) + 1) if np.array_equal(codes[n:], codes[: len(codes) - n]))
    cycle = cycle if cycle < len(codes) else rig.mask.shape[0] * rig.mask.shape[1]
    starts = np.arange(min(cycle, _MOST_CODES))
    if evidence.shows(evidence.stated):  # then at least some of each frame's codes are its own
        starts = np.unique((rig.late + np.arange(1 - rig.mask.shape[1], rig.mask.shape[1])[:_MOST_CODES]) % cycle)
    others = [replace(rig, late=late, cycle=cycle * bool(late)) for late in starts.tolist() if late != rig.late]
    if not others:
        return rig
    gains, best = max(zip(parallel(evidence.gains, others), others, strict=True), key=lambda o: o[0].sum())
    return best if evidence.prefers(gains, evidence.stated, 1.3) else rig


def _placed(captures: Sequence[Capture], sample: Sample, evidence: Evidence, *, far: bool) -> tuple[Rig, str]:
    """Return the rig with its mask turned and moved to where it explains far more, and the turn in words."""
    from csc4d.calibration.placement import place, turns

    rig, exposure = captures[0].rig, sample.regions[0][0].start
    images, square = np.asarray(captures[0].measurements[exposure]), rig.mask.shape[3] == rig.mask.shape[4]
    reach = tuple(
        slice(-size, size + 1)
        for size in (np.minimum(np.array(images.shape[1:]) // 2, _FAR) if far else (_NEAR, _NEAR))
    )
    ways = [turn for turn in turns() if square or not turn.transpose]
    found = [place(images, rig, exposure, turn, reach) for turn in ways]
    best, gains, words = rig, evidence.stated, ""
    for turn, offset, _ in sorted(found, key=lambda placement: -placement.height)[:2]:
        other = moved(replace(rig, mask=turn.applied(rig.mask)), *offset)
        if evidence.prefers(theirs := evidence.gains(other), gains, 1.3):
            best, gains, words = other, theirs, str(turn)
    if best is not rig and _slides(rig):
        # The nearest of the places along the dispersion that fit about as well as any.
        way, span = np.sign(rig.spread), max(rig.spread)
        others = [moved(best, *way * step) for step in range(-span, span + 1)]
        scores = np.array([gains.sum() for gains in parallel(evidence.gains, others)])
        best = _nearest(itertools.compress(others, scores >= _AS_GOOD * scores.max()))
    return best, words


def _slides(rig: Rig) -> bool:
    """Say whether the bands share one code. A mask that is a band's step off then fits all but the end bands."""
    return rig.mask.shape[2] == 1 and any(rig.spread)


def _hopped(evidence: Evidence, rig: Rig) -> Rig:
    """Move the mask by whole steps of the dispersion while that explains more, or as much nearer its stated place."""
    if not _slides(rig):
        return rig
    hop, tried = np.array(rig.spread) / (len(rig.shifts) - 1), {0: evidence.stated}
    for way in (-1, 1):
        for count in range(way, 4 * way, way):
            tried[count] = evidence.gains(moved(rig, *count * hop))
            if tried[count].sum() < _AS_GOOD * max(gains.sum() for gains in tried.values()) or not clear(tried[count]):
                break
    best = max(tried.values(), key=np.sum)
    good = [count for count, gains in tried.items() if not evidence.prefers(best, gains, 1 / _AS_GOOD)]
    return _nearest(moved(rig, *count * hop) for count in good)


def _nearest(rigs: Iterable[Rig]) -> Rig:
    return min(rigs, key=lambda rig: abs(sum(rig.aberration.down)) + abs(sum(rig.aberration.right)))


def _refuse_dispersion(change: str) -> None:
    raise MismatchError(
        f"The measurements fit {change} far better than what was stated. Import them again with that. {_ADVICE}"
    )


def _check_direction(evidence: Evidence, rig: Rig) -> None:
    """Under one code for all bands, the other direction only reverses the bands, which no measurement can tell."""
    other = replace(rig, direction=_OPPOSITE[rig.direction])
    if any(rig.spread) and not _slides(rig) and evidence.prefers(evidence.gains(other), evidence.stated, 1.5):
        _refuse_dispersion(f"--direction {other.direction}")


def _check_step(evidence: Evidence, rig: Rig) -> None:
    """Look for the mask at every whole shift. Refuse if the light lies on another step's shifts, and off the rig's."""
    span, stated = max(rig.spread), np.array(rig.offsets).sum(axis=1)
    if not _slides(rig) or np.any(stated % 1) or len(stated) > span:
        return
    shifts = np.arange(span + 1)
    everywhere = replace(rig, shifts=tuple(shifts.astype(float)), response=None, wavelengths=None)
    light = evidence.mean_spectrum(replace(everywhere, direction="down" if rig.spread[0] else "right")).clip(0)
    stray = np.where(np.isin(shifts, stated), 0, light)
    if stray.sum() < 0.3 * light.sum() or stray.max() > 0.7 * stray.sum():  # one line could be a shifted laser
        return
    for step in range(6, 1, -1):
        if span % step == 0 and light[::step].sum() > 0.85 * light.sum():
            _refuse_dispersion(f"--step {step} --bands {span // step + 1}")
