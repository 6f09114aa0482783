"""The Numba forms of `CodedAperture.forward` and `adjoint`. Each call fills its own rows of the output."""

from numpy import ndarray

from csc4d._backend.jit import kernel


@kernel
def scatter(
    first: int, last: int, mask: ndarray, taps: ndarray, shares: ndarray, video: ndarray, detector: ndarray
) -> None:
    """Add H video to rows `first` to `last` of the detector, counted through all frames."""
    rows, cols = video.shape[2:]
    for line in range(first, last):
        frame, target = divmod(line, detector.shape[2])
        for tap in range(len(taps)):
            band, row, share = taps[tap, 0], target - taps[tap, 1], shares[tap]
            if 0 <= row < rows:
                light = video[frame, band, row]
                for shot in range(mask.shape[1]):
                    code = mask[frame % mask.shape[0], shot, band % mask.shape[2], row]
                    pixels = detector[frame, shot, target, taps[tap, 2] :]
                    for col in range(cols):
                        pixels[col] += share * code[col] * light[col]


@kernel
def gather(
    first: int, last: int, mask: ndarray, taps: ndarray, shares: ndarray, video: ndarray, detector: ndarray
) -> None:
    """Add Hᵀ detector to rows `first` to `last` of the video, counted through all frames."""
    rows, cols = video.shape[2:]
    for line in range(first, last):
        frame, row = divmod(line, rows)
        for tap in range(len(taps)):
            band, share = taps[tap, 0], shares[tap]
            light = video[frame, band, row]
            for shot in range(mask.shape[1]):
                code = mask[frame % mask.shape[0], shot, band % mask.shape[2], row]
                pixels = detector[frame, shot, row + taps[tap, 1], taps[tap, 2] :]
                for col in range(cols):
                    light[col] += share * code[col] * pixels[col]
