"""3D-CASSI: a code for each band, and no dispersion (CS §2)."""

from csc4d.cameras.camera import Camera

CAMERA = Camera()
