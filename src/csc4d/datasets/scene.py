"""A generated spectral video: hot-air balloons over fields and hills, painted with measured reflectances."""

from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage

from csc4d.datasets.spectra import reflectances
from csc4d.errors import InputError

_CROPS = ("Summer Grass", "Green Apple", "foliage", "Banana", "yellow green", "dark skin", "Lavender", "Yellow Green")
_WARM_CLOTH = ("red", "orange", "Unitary red", "magenta", "Carrot", "moderate red")
_PALE_CLOTH = ("yellow", "White", "Unitary yellow", "orange yellow")
_COOL_CLOTH = ("blue", "green", "cyan", "purple", "Bluish Green", "Unitary blue")
_SAMPLES = 4  # along each side of a pixel, to smooth the edges of moving things

Paints = dict[str, np.ndarray]


def make_scene(
    frames: int = 8, bands: int = 16, rows: int = 128, cols: int = 128, seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Generate a spectral video of hot-air balloons that drift and turn over a landscape.

    The spectra are mixtures of measured reflectances. The texture, shading and motion are synthetic, and there
    is no noise, so the scene is easier to recover than a real one.

    Parameters
    ----------
    frames, bands, rows, cols
        The size of the video.
    seed
        Chooses the landscape, the balloons and their paths.

    Returns
    -------
    video
        ``(frame, band, row, col)`` float32, from 0 to a peak of 1.
    wavelengths
        In nm, evenly spaced from 400 to 700; a single band is at 550.

    Examples
    --------
    >>> video, wavelengths = make_scene(frames=2, bands=4, rows=24, cols=32)
    >>> video.shape, wavelengths.tolist()
    ((2, 4, 24, 32), [400.0, 500.0, 600.0, 700.0])
    """
    if min(frames, bands, rows, cols) < 1:
        raise InputError(f"A scene needs at least one frame, band, row and col, not {(frames, bands, rows, cols)}.")
    rng = np.random.default_rng(seed)
    wavelengths = np.linspace(400.0, 700.0, bands) if bands > 1 else np.array([550.0])
    paints = {name: values.astype(np.float32)[:, None, None] for name, values in reflectances(wavelengths).items()}

    height = np.linspace(0, 1, rows, dtype=np.float32)[:, None]
    clear = _mix(1.25 * paints["Blue Sky"], 0.7 * paints["White"], np.minimum(1.5 * height, 1) ** 2)
    clouds = _texture(rng, (2 * rows, cols), 1.7)[::2]  # twice as wide as they are tall
    land, cover = _land(rng, paints, rows, cols)
    balloons = [_Balloon.random(rng, paints, *place) for place in _places(rng)]

    video = np.empty((frames, bands, rows, cols), np.float32)
    for time, frame in enumerate(video):
        drifted = ndimage.shift(clouds, (0, 0.003 * cols * time), mode="grid-wrap")
        sky = _mix(clear, 0.92 * paints["White"], 0.8 * _step(drifted - 0.55, 0.5))
        frame[...] = land + (1 - cover) * sky
        for balloon in balloons:
            balloon.paint(frame, time)
    video /= video.max()
    return video, wavelengths


def _mix(under: np.ndarray, over: np.ndarray, share: np.ndarray | float) -> np.ndarray:
    return under + share * (over - under)


def _step(distance: np.ndarray, softness: float) -> np.ndarray:
    """Rise smoothly from 0 to 1 where `distance` crosses zero."""
    return 0.5 + 0.5 * np.tanh(distance / softness)


def _texture(rng: np.random.Generator, shape: tuple[int, int], slope: float) -> np.ndarray:
    """Return unit noise whose amplitude falls as frequency^-slope. Natural pictures have slopes from 1 to 2."""
    frequency = np.hypot(fft.fftfreq(shape[0])[:, None], fft.rfftfreq(shape[1]))
    gain = np.hypot(frequency, 2 / max(shape)) ** -slope * (frequency > 0)
    noise = fft.irfft2(fft.rfft2(rng.normal(size=shape)) * gain, shape)
    return (noise / max(noise.std(), 1e-12)).astype(np.float32)


def _pixels(samples: np.ndarray, factor: int) -> np.ndarray:
    """Average squares of `factor` x `factor` samples into pixels."""
    rows = sum(samples[..., start::factor, :] for start in range(factor))
    return np.asarray(sum(np.asarray(rows)[..., start::factor] for start in range(factor))) / factor**2


def _land(rng: np.random.Generator, paints: Paints, rows: int, cols: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the light from the hills and fields, and the share of each pixel that they cover."""
    height = np.linspace(0, 1, rows, dtype=np.float32)[:, None]
    land, cover = np.zeros((len(paints["White"]), rows, cols), np.float32), np.zeros((rows, cols), np.float32)

    def lay(surface: np.ndarray, level: float, relief: float) -> None:
        ridge = level + relief * _texture(rng, (1, 2 * cols), 1.9)[:, :cols]
        share = _step(height - ridge, 0.6 / rows)
        land[...], cover[...] = _mix(land, surface, share), _mix(cover, np.ones_like(cover), share)

    for rock, growth, haze, level in (("Gray-35", "Gray-70", 0.6, 0.50), ("foliage", "Summer Grass", 0.16, 0.62)):
        ground = _mix(paints[rock], paints[growth], _step(_texture(rng, (rows, cols), 1.3), 0.9))
        light = np.exp(0.25 * _texture(rng, (rows, cols), 1.0))
        lay(_mix(ground * light, paints["Blue Sky"], haze), level, 0.02 + 0.04 * haze)
    lay(_fields(rng, paints, rows, cols), 0.71, 0.012)
    return land, cover


def _fields(rng: np.random.Generator, paints: Paints, rows: int, cols: int) -> np.ndarray:
    """Return a patchwork of ploughed fields and hedges, in perspective."""
    from scipy.spatial import KDTree

    height, across = np.meshgrid(np.linspace(0, 1, 2 * rows), np.linspace(-0.5, 0.5, 2 * cols), indexing="ij")
    distance = 1 / np.maximum(height - 0.45, 0.18)
    ground = np.stack([across * distance, 0.7 * distance], axis=-1)
    centres = np.mgrid[-3:3:0.55, 1:4.2:0.55].reshape(2, -1).T
    centres += rng.uniform(-0.22, 0.22, centres.shape)
    gaps, nearest = KDTree(centres).query(ground, k=2)
    field = nearest[..., 0]
    hedge = gaps[..., 1] - gaps[..., 0] < 0.045 + 0.02 * _texture(rng, field.shape, 0.7)
    bearing = rng.uniform(-0.6, 0.6, len(centres))[field]
    furrows = np.sin(70 * (ground[..., 0] * np.cos(bearing) + ground[..., 1] * np.sin(bearing)))
    light = np.where(hedge, 0.5, 1 + 0.9 * furrows / distance**2).astype(np.float32)
    crop = np.where(hedge, _CROPS.index("foliage"), rng.permutation(len(centres))[field] % len(_CROPS))
    crops = sum(paints[name] * _pixels(light * (crop == index), 2) for index, name in enumerate(_CROPS))
    patchy = _mix(0.8 * np.asarray(crops), paints["foliage"], 0.4 * _step(_texture(rng, (rows, cols), 1.2), 1.0))
    return patchy * np.exp(0.1 * _texture(rng, (rows, cols), 0.8))


def _places(rng: np.random.Generator) -> list[tuple[float, float, float]]:
    """Return each balloon's (height, position across, radius) as shares of the picture, farthest first."""
    places = np.array([(0.14, 0.56, 0.055), (0.50, 0.13, 0.07), (0.36, 0.78, 0.125), (0.33, 0.37, 0.19)])
    places[:, :2] += rng.uniform(-0.04, 0.04, (len(places), 2))
    mirrored = rng.random() < 0.5
    return [(down, 1 - across if mirrored else across, radius) for down, across, radius in places.tolist()]


@dataclass(frozen=True, eq=False)
class _Balloon:
    """A striped, shaded envelope over a basket. It sways along a closed path, so it stays in a long video."""

    centre: np.ndarray  # (row, col), as shares of the picture
    radius: float
    sway: np.ndarray  # how far it strays from the centre
    spin: float  # radians per frame
    gores: int
    zigzag: float
    cloths: np.ndarray  # (band, 4): three cloths and the basket

    @classmethod
    def random(cls, rng: np.random.Generator, paints: Paints, down: float, across: float, radius: float) -> "_Balloon":
        names = [*(rng.choice(kind) for kind in (_WARM_CLOTH, _PALE_CLOTH, _COOL_CLOTH)), "dark skin"]
        sway = rng.choice([-1, 1], 2) * rng.uniform(0.7, 1, 2) * (0.3, 0.7) * (radius + 0.08)
        return cls(
            centre=np.array([down, across]),
            radius=radius,
            sway=sway,
            spin=rng.uniform(-0.04, 0.04),
            gores=12 if radius > 0.1 else 8,
            zigzag=rng.choice([0.0, 0.18, 0.3]),
            cloths=np.stack([paints[name][:, 0, 0] for name in names], axis=1),
        )

    def paint(self, frame: np.ndarray, time: int) -> None:
        """Draw the balloon over a ``(band, row, col)`` frame."""
        size = np.array(frame.shape[1:])
        centre = size * (self.centre + self.sway * np.sin(np.array([0.05, 0.07]) * (time - 3)))
        radius = self.radius * size.min()
        low = np.clip(np.floor(centre - radius), 0, size).astype(int)
        high = np.clip(np.ceil(centre + radius * np.array([1.9, 1])), 0, size).astype(int)
        down, across = (
            (((np.arange(a * _SAMPLES, b * _SAMPLES) + 0.5) / _SAMPLES - c) / radius).astype(np.float32)
            for a, b, c in zip(low, high, centre, strict=True)
        )
        material, light = self._surface(down[:, None], across, time)
        shares = np.stack([_pixels(light * (material == index), _SAMPLES) for index in range(4)])
        window = frame[:, low[0] : high[0], low[1] : high[1]]
        window *= 1 - _pixels((material >= 0).astype(np.float32), _SAMPLES)
        window += np.einsum("bm,mrc->brc", self.cloths, shares)

    def _surface(self, down: np.ndarray, across: np.ndarray, time: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the material (-1 for none) and its lighting at points measured in radii from the centre."""
        # A sphere down to 0.6, and below that the cone that touches it.
        width = np.where(down < 0.6, np.sqrt(np.maximum(1 - down**2, 1e-6)), np.maximum(1.25 - 0.75 * down, 0.2))
        envelope = (np.abs(across) < width) & (down > -1) & (down < 1.4)
        side = np.clip(across / width, -1, 1)
        gore = (np.arcsin(side) + float(self.spin * time)) * (self.gores / (2 * np.pi))
        within = np.abs(gore % 1 - 0.5)
        belt = np.abs(down - 0.2 + 2 * float(self.zigzag) * (within - 0.25)) < 0.2
        material = np.where(belt | (down > 1.2), 2, np.floor(gore) % 2)

        rise = np.minimum(down, 0.6)
        facing = np.sqrt(np.maximum(1 - rise**2, 0)) * (0.7 * np.sqrt(1 - side**2) - 0.55 * side) - 0.45 * rise
        light = (0.3 + 0.8 * np.maximum(facing, 0)) * (1 - 2.5 * within**4)
        basket = (np.abs(across) < 0.14) & (np.abs(down - 1.72) < 0.11)
        ropes = (np.abs(np.abs(across) - 0.18 + 0.28 * (down - 1.4)) < 0.016) & (np.abs(down - 1.5) < 0.12)
        material = np.where(envelope, material, np.where(basket | ropes, 3, -1))
        return material, np.where(envelope, light, 0.9 - 2 * across).astype(np.float32)
