"""C-CASSI: a coloured code, followed by a prism (CS §2)."""

from csc4d.cameras.camera import Camera

CAMERA = Camera(disperses=True)
