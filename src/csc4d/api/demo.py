"""`demo`: generate a scene, film it, and recover it with each method."""

import math
import time
from dataclasses import dataclass
from pathlib import Path

from csc4d._backend.pieces import Callback
from csc4d.api.compare import compare
from csc4d.api.reconstruct import reconstruct
from csc4d.api.report import report
from csc4d.api.simulate import simulate
from csc4d.data.comparison import Comparison
from csc4d.data.video import Video
from csc4d.datasets.scene import make_scene
from csc4d.errors import InputError
from csc4d.io.atomic import PathLike, atomic, check_output
from csc4d.io.video import write_video
from csc4d.methods import DEFAULT
from csc4d.metrics import CONVENTIONS
from csc4d.reporting.animation import write_frames
from csc4d.reporting.side_by_side import SideBySide

_METHODS = {
    "tight": "the default: 4D atoms as a tight frame",
    "csc4d": "the papers' algorithm",
    "ssr": "baseline: wavelets and DCT",
    "tv": "baseline: total variation",
}
# Named for the scene, so that a demo in a working folder replaces nobody's capture.h5.
_FILES = {
    "picture": "balloons.png",
    "animation": "balloons.gif",
    "report": "balloons-report.html",
    "truth": "balloons-truth.h5",
    "capture": "balloons-capture.h5",
    "result": "balloons-result.h5",
}
_PICTURE_DPI, _ANIMATION_DPI = 130, 90


@dataclass(frozen=True)
class Demo:
    """What the demo measured and wrote.

    Attributes
    ----------
    shape, shots
        The scene's ``(frame, band, row, col)``, and the exposures taken of each frame.
    scores, seconds
        By method. On a first run, the seconds include compiling the method's kernels.
    files
        The ``picture``, ``animation``, ``report``, ``truth``, ``capture`` and the default method's ``result``.
    """

    shape: tuple[int, int, int, int]
    shots: int
    scores: dict[str, Comparison]
    seconds: dict[str, float]
    files: dict[str, Path]

    def __str__(self) -> str:
        frames, bands, rows, cols = self.shape
        lines = [
            f"A generated scene of {frames} frames x {bands} bands x {rows} x {cols}, filmed by 3D-CASSI in "
            f"{self.shots} shots a frame, without noise.",
            "",
            "Method  PSNR, dB    SSIM  Angle, deg  Seconds",
        ]
        for method, score in self.scores.items():
            ssim, angle = (math.nan if value is None else value for value in (score.ssim, score.spectral_angle))
            figures = f"{score.psnr:10.2f}{ssim:8.4f}{angle:12.2f}{self.seconds[method]:9.1f}"
            lines.append(f"{method:6}{figures}  {_METHODS[method]}")
        lines += ["", f"PSNR is from {CONVENTIONS['whole']}. A first run's seconds include compiling.", ""]
        return "\n".join(lines + [f"{role.capitalize():11}{path}" for role, path in self.files.items()])


def demo(
    output: PathLike = "csc4d-demo",
    *,
    size: tuple[int, int, int, int] = (8, 16, 96, 96),
    seed: int = 0,
    callback: Callback | None = None,
) -> Demo:
    """Generate a scene, film it with a 3D-CASSI camera, recover it with each method, and write the results.

    Parameters
    ----------
    output
        The folder to write in. It is made if need be, and an earlier demo's files in it are replaced.
    size
        Python only: the scene's ``(frame, band, row, col)``.
    seed
        Chooses the scene and the camera's codes.
    callback
        Called as ``callback(done, total, label)``.
    """
    if seed < 0:
        raise InputError(f"The seed must be 0 or more, but is {seed}.")
    files = _prepare(Path(output))
    scene, wavelengths = make_scene(*size, seed=seed)
    truth = Video(scene, tuple(wavelengths.tolist()), units="reflectance")
    capture = simulate(truth, "3d-cassi", seed=seed, output=files["capture"])
    write_video(files["truth"], truth)

    scores, seconds, videos = {}, {}, {}
    for method in _METHODS:
        start = time.perf_counter()
        kept = files["result"] if method == DEFAULT else None
        result = reconstruct(capture, method=method, seed=seed, output=kept, callback=callback)
        seconds[method] = time.perf_counter() - start
        scores[method] = compare(truth, result)
        videos[f"{method}: {scores[method].psnr:.1f} dB"] = result

    sheet = SideBySide(truth, videos, capture, frame=size[0] // 2)
    with atomic(files["picture"]) as temporary:
        sheet.figure.savefig(temporary, dpi=_PICTURE_DPI)
    write_frames(files["animation"], list(sheet.play(_ANIMATION_DPI)))
    report(files["result"], files["report"], capture=files["capture"], truth=files["truth"], callback=callback)
    return Demo(size, capture.measurements.shape[1], scores, seconds, files)


def _prepare(folder: Path) -> dict[str, Path]:
    """Make the folder, and check that each file can be written."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}. Choose another with -o.") from None
    files = {role: folder / name for role, name in _FILES.items()}
    for path in files.values():
        check_output(path)
    return files
