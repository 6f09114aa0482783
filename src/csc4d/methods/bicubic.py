"""The baseline of `upscale`: its first estimate, with no iteration."""

from csc4d.methods.protocol import Cost, Entry

BICUBIC = Entry(build=None, cost=lambda settings: Cost(40, 0.05))
