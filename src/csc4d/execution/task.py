"""What differs between jobs."""

from typing import Any, Protocol, Self

from csc4d._backend.arrays import Source
from csc4d._backend.devices import Device
from csc4d.data.record import Record
from csc4d.data.video import Video
from csc4d.solver.solve import Problem


class Task(Protocol):
    """A dataclass that holds a `Recording`, and knows what to make of it. With a window in its place, it is a tile."""

    @property
    def recording(self) -> Any:
        """What was measured."""

    @property
    def extra_bytes(self) -> float:
        """What it adds to the memory of each voxel, beyond the method's own cost."""

    def calibrated(self) -> tuple[Self, Record]:
        """Return the task with its camera as it really is, and what the record should say of it."""

    def problem(self, device: Device) -> Problem:
        """Return the measurements and their sensor, on that device."""

    def labelled(self, values: Source) -> Video:
        """Return the result with its wavelengths and units."""
