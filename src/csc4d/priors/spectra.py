"""The few spectra that explain most of a video."""

from csc4d._backend.arrays import Array, Shape, multiply, namespace, rms
from csc4d._backend.threads import by_pixels, parallel


def principal_spectra(video: Array, count: int) -> Array:
    """Return the ``(band, count)`` leading principal components of the pixels' spectra."""
    xp, (frames, bands) = namespace(video), video.shape[:2]
    vectors = xp.flip(xp.linalg.eigh(_moments(xp.reshape(video, (frames, bands, -1))))[1], axis=1)[:, :count]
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


def surprise(video: Array) -> Array:
    """Return each pixel's squared Mahalanobis distance from the scene's spectra, per band: about 1 for a usual one."""
    xp, (frames, bands, rows, cols) = namespace(video), video.shape
    pixels = xp.reshape(video - xp.mean(video, axis=(0, 2, 3), keepdims=True), (frames, bands, -1))
    variances, vectors = xp.linalg.eigh(_moments(pixels))
    whitening = xp.astype(vectors / xp.sqrt(xp.abs(variances) + 1e-7 * variances[-1] + 1e-20), video.dtype).T
    distances = parallel(lambda t: xp.mean(xp.square(whitening @ pixels[t]), axis=0), range(frames))
    return xp.reshape(xp.stack(distances), (frames, 1, rows, cols))


def _moments(pixels: Array) -> Array:
    """Return the mean outer product of ``(frame, band, pixel)`` spectra."""
    xp, (frames, _, count) = namespace(pixels), pixels.shape
    return sum(parallel(lambda t: (p := xp.astype(pixels[t], xp.float64)) @ p.T, range(frames))) / (frames * count)


def to_channels(video: Array, basis: Array, level: Array | None) -> Array:
    """Return the ``(pixel, channel)`` weights of the spectra in `basis`, above `level`."""
    xp, (frames, bands, rows, cols) = namespace(video), video.shape
    pixels = xp.reshape(video if level is None else video - level, (frames, bands, rows * cols))
    channels = xp.empty((frames, rows * cols, basis.shape[1]), dtype=video.dtype, device=video.device)
    by_pixels(lambda t, at: multiply(pixels[t, :, at].mT, basis, channels[t, at]), video, frames, rows * cols)
    return xp.reshape(channels, (-1, basis.shape[1]))


def from_channels(channels: Array, basis: Array, shape: Shape) -> Array:
    """Return the video with those weights."""
    xp, (frames, bands, rows, cols) = namespace(channels), shape
    video = xp.empty((frames, bands, rows * cols), dtype=channels.dtype, device=channels.device)
    channels = xp.reshape(channels, (frames, rows * cols, -1))
    by_pixels(lambda t, at: multiply(basis, channels[t, at].mT, video[t, :, at]), video, frames, rows * cols)
    return xp.reshape(video, shape)
