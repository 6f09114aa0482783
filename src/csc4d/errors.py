"""The errors that a user can act on. The command prints each as one sentence."""


class Csc4dError(Exception):
    """A failure whose message says what happened and what to do."""


class InputError(Csc4dError, ValueError):
    """A file, array or setting that cannot be right."""


class DivergenceError(Csc4dError, ArithmeticError):
    """An iteration whose numbers grew without bound."""


class MismatchError(Csc4dError):
    """Measurements that their own sensor cannot explain."""
