from .cameras.capture import Capture as Capture
from .cameras.rig import Rig as Rig
from .errors import Csc4dError as Csc4dError
from .errors import DivergenceError as DivergenceError
from .errors import InputError as InputError
from .errors import MismatchError as MismatchError
