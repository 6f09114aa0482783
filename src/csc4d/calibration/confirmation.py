"""A second opinion on a fitted rig. The local model can be misled by a scene that is nowhere even, such as stars."""

from dataclasses import replace

from csc4d._backend.threads import parallel
from csc4d.data.capture import Capture
from csc4d.data.recording import sample_windows
from csc4d.data.rig import Rig
from csc4d.methods.settings import Settings
from csc4d.solver.solve import Problem, solve

_VOXELS, _ITERATIONS, _CHANCE = 130_000, 24, 1.08


def confirmed(capture: Capture, stated: Rig, fitted: Rig) -> Rig:
    """Return the `fitted` rig or else only its dark level, unless a quick run then predicts held-out pixels worse."""
    if fitted.fitted == stated.fitted:
        return stated
    region = sample_windows(capture, _VOXELS)[0]

    def miss(rig: Rig) -> float:
        window = replace(capture, rig=rig).window(region)
        problem = Problem(window.rig.operator(), window.measurements[...] - rig.dark_level)
        solution = solve(problem, Settings(effort="preview", max_iterations=_ITERATIONS))
        return solution.shared.typical_error * solution.shared.units[0]

    before, after = parallel(miss, (stated, fitted))
    if after <= _CHANCE * before:
        # A mask with less contrast than the fit allows can pass for a dark level.
        lighter = replace(fitted, dark_level=stated.dark_level)
        both = lighter.fitted not in (stated.fitted, fitted.fitted)
        return lighter if both and _CHANCE * miss(lighter) < after else fitted
    darker = replace(stated, dark_level=fitted.dark_level)
    return darker if darker.fitted not in (stated.fitted, fitted.fitted) and miss(darker) <= before else stated
