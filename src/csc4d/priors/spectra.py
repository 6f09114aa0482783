"""The few spectra that explain most of a video, and the rare ones that they miss."""

from csc4d._backend.arrays import Array, Shape, along, namespace, rms, zeros
from csc4d._backend.separable import decay_matrix, transform
from csc4d._backend.threads import parallel


def principal_spectra(video: Array, count: int) -> Array:
    """Return the ``(band, count)`` leading principal components of the pixels' spectra."""
    xp, (frames, bands) = namespace(video), video.shape[:2]
    pixels = xp.reshape(video, (frames, bands, -1))
    moments = sum(parallel(lambda t: (p := xp.astype(pixels[t], xp.float64)) @ p.T, range(frames)))
    vectors = xp.flip(xp.linalg.eigh(moments)[1], axis=1)[:, :count]
    # An eigenvector's sign is arbitrary, and differs between libraries.
    vectors = vectors * xp.where(xp.sum(vectors**3, axis=0) < 0, -1.0, 1.0)
    return xp.astype(vectors, video.dtype)


def follow_spectra(basis: Array, video: Array) -> Array:
    """Return the principal components of `video`, turned to lie as near to `basis` as they can."""
    leading = principal_spectra(video, basis.shape[1])
    u, _, vt = namespace(basis).linalg.svd(leading.T @ basis)
    return leading @ u @ vt


def band_means(video: Array) -> Array | None:
    """Return each band's mean if the scene is faint beside it. The frame would spend its precision on it."""
    means = namespace(video).mean(video, axis=(0, 2, 3), keepdims=True)
    return means if rms(means) > 12 * rms(video - means) else None


def local_means(video: Array) -> Array:
    """Return the video's mean over a far wider area than a patch, which can average away louder noise."""
    kernels = [decay_matrix(size, length) for size, length in zip(video.shape, (2.0, 1.0, 5.0, 5.0), strict=True)]
    frames, _, rows, cols = (kernel / kernel.sum(axis=1, keepdims=True) for kernel in kernels)
    return transform(video, [frames, None, rows, cols])


def to_channels(video: Array, basis: Array, level: Array | None) -> Array:
    """Return the ``(pixel, channel)`` weights of the spectra in `basis`, above `level`."""
    video = video if level is None else video - level
    xp, (frames, bands, rows, cols) = namespace(video), video.shape
    return xp.reshape(xp.reshape(video, (frames, bands, rows * cols)).mT @ basis, (-1, basis.shape[1]))


def from_channels(channels: Array, basis: Array, shape: Shape) -> Array:
    """Return the video with those weights."""
    xp = namespace(channels)
    return xp.reshape(basis @ xp.reshape(channels, (shape[0], -1, basis.shape[1])).mT, shape)


def rare_spectra(missed: Array, odd: Array, threshold: float) -> tuple[Array, Array]:
    """Return the part of what the frame has `missed` that neighbouring pixels share, and the new map of `odd` pixels.

    The learned prior would explain a small object with an unusual spectrum by usual ones. Such an object shows as
    a patch of like residuals while the threshold is high. Its pixels are marked as odd for the rest of the run, and
    there any spectrum that is locally constant costs nothing.
    """
    xp, rare, marked = namespace(missed), zeros(missed.shape, missed), zeros(odd.shape, missed)

    def energy(cube: Array) -> tuple[Array, float]:
        values = xp.sum(cube * cube, axis=0, keepdims=True)
        return values, float(xp.mean(xp.sqrt(values))) ** 2 + 1e-12

    def above(values: Array, level: Array) -> Array:
        """Return a smooth step from 0 to 1."""
        return 1 - 1 / (1 + xp.square(xp.square(values / level)))

    def one(frame: int) -> None:
        (own, usual_own), (shared, usual) = energy(missed[frame]), energy(_box_sum(missed[frame]))
        usual += (4 * threshold) ** 2
        around = _box_sum(own) / 9
        sure = marked[frame] = xp.maximum(odd[frame], above(own, around / 2 + 3 * usual_own) * above(shared, 5 * usual))
        # The mean is taken inside the object alone, which keeps its edges.
        inside = sure + xp.clip(1 - _box_sum(sure) / 3, min=0.0) * above(own, around / 10 + usual_own)
        share = xp.maximum(sure, inside * above(shared, 2 * usual))
        rare[frame] = _box_sum(inside * missed[frame]) * (share / (_box_sum(inside) + 0.05))

    parallel(one, range(missed.shape[0]))
    return rare, marked


def _box_sum(cube: Array) -> Array:
    """Return the sum over each 3 x 3 neighbourhood of a ``(band, row, col)`` cube."""
    for axis in (1, 2):
        head, tail = along(axis, slice(1, None)), along(axis, slice(-1))
        total = namespace(cube).asarray(cube, copy=True)
        total[head] += cube[tail]
        total[tail] += cube[head]
        cube = total
    return cube
