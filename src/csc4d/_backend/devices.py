"""Where the solver's arrays live: in NumPy, or in PyTorch on some device."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from csc4d._backend.arrays import Array, to_numpy
from csc4d.errors import InputError


def is_tensor(array: object) -> bool:
    """Say whether `array` is a PyTorch tensor, without importing PyTorch."""
    return type(array).__module__.partition(".")[0] == "torch"


@dataclass(frozen=True)
class Device:
    """A PyTorch device, or None for NumPy."""

    name: str | None = None

    @classmethod
    def choose(cls, device: str | None, like: Any = None) -> "Device":
        """Return the device named by `device`, or else that of the array `like`. ``cpu`` alone means NumPy."""
        if is_tensor(like):
            return cls(device or str(like.device))
        return cls(None if device == "cpu" else device)

    def check(self) -> None:
        """Refuse a device that is not there."""
        if self.name is None:
            return
        try:
            import torch
        except ImportError:
            raise InputError(f"The device {self.name} needs PyTorch. Install csc4d with its `gpu` extra.") from None
        try:
            torch.zeros(1, device=self.name)
        except (RuntimeError, AssertionError, ImportError) as error:
            raise InputError(f"PyTorch cannot use the device {self.name!r}: {str(error).splitlines()[0]}") from None

    def put(self, array: Any) -> Array:
        """Return the array here."""
        if self.name is None:
            return to_numpy(array)
        import torch

        return torch.as_tensor(array if is_tensor(array) else np.array(array), device=self.name)
