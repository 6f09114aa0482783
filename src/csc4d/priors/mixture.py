"""The default method's prior: the learned frame, local spectra and groups, each where it serves best."""

from dataclasses import dataclass

import numpy as np

from csc4d._backend.arrays import Array, namespace, to_numpy
from csc4d.priors.groups import PatchGroups
from csc4d.priors.learned_frame import FrameModel, LearnedFrame
from csc4d.priors.local_spectra import LocalSpectra
from csc4d.priors.motion import match_blocks, still
from csc4d.priors.protocol import Level
from csc4d.priors.spectra import surprise


@dataclass(frozen=True)
class Shares:
    """Who denoises what.

    Attributes
    ----------
    frame
        The weight of the learned frame. Local spectra have the rest.
    familiar
        The `surprise` at which a pixel halves that weight, since the frame erases spectra that it has not met.
    loud
        The noise above which the frame has no weight, since it adds little there.
    groups_from
        The share of the run after which groups of patches take over.
    """

    frame: float
    familiar: float = 6.0
    loud: float = np.inf
    groups_from: float = 1.0


@dataclass(frozen=True, eq=False)
class MixtureModel:
    """The scene's motion, and the learned frame's model if it has a share."""

    motion: np.ndarray
    frame: FrameModel | None


@dataclass(frozen=True, eq=False)
class Mixture:
    """A `Prior`.

    Attributes
    ----------
    looks, margin
        The turns at which motion is found, and by how much at most a match must beat standing still.
    positive
        Whether the video is of light, which is never negative.
    """

    frame: LearnedFrame
    local: LocalSpectra
    groups: PatchGroups
    shares: Shares
    looks: tuple[int, ...]
    margin: float
    positive: bool
    seed: int

    def start(self, video: Array, threshold: float) -> MixtureModel:
        """Start with no motion."""
        motion = still(video.shape[0], *video.shape[2:])
        return MixtureModel(motion, self.frame.start(video, motion, threshold) if self.shares.frame else None)

    def denoise(self, model: MixtureModel, noisy: Array, estimate: Array, level: Level) -> tuple[Array, MixtureModel]:
        """Return the weighted mean of the denoised videos. All their patches follow the same motion."""
        xp, motion, frame, shares = namespace(noisy), model.motion, model.frame, self.shares
        rng = np.random.default_rng([self.seed, level.turn])
        if noisy.shape[0] > 1 and level.turn in self.looks:
            motion = match_blocks(to_numpy(xp.mean(estimate, axis=1)), min(0.1 * level.threshold, self.margin))
        if level.progress >= shares.groups_from:
            progress = (level.progress - shares.groups_from) / (1 - shares.groups_from)
            video = self.groups.denoise(noisy, estimate, level._replace(progress=progress), rng)
        elif frame is None or level.noise > shares.loud:
            video = self.local.denoise(noisy, motion, level, rng)
        else:
            video, frame = self.frame.denoise(frame, noisy, motion, level, rng)
            if shares.frame < 1:
                local = self.local.denoise(noisy, motion, level, rng)
                video -= local
                video *= shares.frame / (1 + xp.square(xp.square(surprise(local) / shares.familiar)))
                video += local
        return xp.clip(video, min=0.0) if self.positive else video, MixtureModel(motion, frame)

    def atoms(self, model: MixtureModel, video: Array) -> Array:
        """Return the frame's atoms. If it had no share, they are the cosines that it would start from."""
        return self.frame.atoms(model.frame or self.frame.start(video[..., :64, :64], model.motion, 1.0))
