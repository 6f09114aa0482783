"""The few spectra that explain most of a video, and the rare ones that they miss."""

from csc4d.numerics.arrays import Array, Shape, along, namespace, zeros
from csc4d.numerics.threads import parallel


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


def to_channels(video: Array, basis: Array) -> Array:
    """Return the ``(pixel, channel)`` weights of the spectra in `basis`."""
    xp, (frames, bands, rows, cols) = namespace(video), video.shape
    return xp.reshape(xp.reshape(video, (frames, bands, rows * cols)).mT @ basis, (-1, basis.shape[1]))


def from_channels(channels: Array, basis: Array, shape: Shape) -> Array:
    """Return the video with those weights."""
    xp = namespace(channels)
    return xp.reshape(basis @ xp.reshape(channels, (shape[0], -1, basis.shape[1])).mT, shape)


def rare_spectra(video: Array, basis: Array, threshold: float) -> Array:
    """Return what `basis` cannot hold, smoothed, wherever it stands well out of its frame's usual level."""
    xp, rare = namespace(video), zeros(video.shape, video)

    def one(frame: int) -> None:
        pixels = xp.reshape(video[frame], (video.shape[1], -1))
        rest = _blur(_blur(xp.reshape(pixels - basis @ (basis.T @ pixels), video.shape[1:]), 1), 2)
        energy = xp.sum(rest * rest, axis=0)
        usual = 4 * float(xp.mean(xp.sqrt(energy))) ** 2 + threshold**2
        rare[frame] = rest * (1 - usual / xp.clip(energy, min=usual))

    parallel(one, range(video.shape[0]))
    return rare


def _blur(cube: Array, axis: int) -> Array:
    """Return the mean of each value and its two neighbours, with the ends repeated."""
    head, tail = along(axis, slice(1, None)), along(axis, slice(-1))
    steps = (cube[head] - cube[tail]) / 3
    blurred = namespace(cube).asarray(cube, copy=True)
    blurred[tail] += steps
    blurred[head] -= steps
    return blurred
