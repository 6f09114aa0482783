"""SD-CASSI: one grey code for all bands, followed by a prism."""

from csc4d.cameras.camera import Camera

CAMERA = Camera(
    disperses=True, one_code=True, mask_shape=lambda video, design: (video[0], design.shots or 1, 1, *video[2:])
)
