"""The verbs that recover a video: `reconstruct` and `upscale`."""

from collections.abc import Callable
from typing import Annotated, Any

import typer

import csc4d
from csc4d.cli import options as shared
from csc4d.cli.options import flag, option
from csc4d.cli.progress import progress

Output = Annotated[
    str | None, typer.Option("--output", "-o", help="The video to write, in any format.", metavar="FILE")
]
Effort = Annotated[str | None, option("preview, normal or best: time against quality. [default: normal]", "LEVEL")]
Noise = Annotated[str | None, option("none, gaussian:SNR or poisson:SNR, in dB, if you know it.", "KIND")]
Strength = Annotated[float | None, option("Multiplies the self-chosen weight of the prior.", "X")]
MaxIterations = Annotated[int | None, option("The length of the run. [default: set by method and effort]", "N")]
Tolerance = Annotated[float | None, option("Stop at these relative residuals; 0 never stops early.", "X")]
Seed = Annotated[int | None, option("The same seed gives the same result. [default: 0]", "N")]
Dictionary = Annotated[str | None, option("Start from these saved atoms; csc4d also takes `random`.", "FILE")]
Freeze = Annotated[bool, flag("--freeze", "Keep that dictionary as it is.")]
SaveDictionary = Annotated[str | None, option("Save the learned atoms here (.h5).", "FILE")]
AtomCount = Annotated[int | None, option("How many atoms csc4d learns. [default: 30]", "N")]
AtomShape = Annotated[str | None, option("Their frames, bands, rows and columns. [default: 3,8,8,8]", "F,B,R,C")]
Memory = Annotated[str | None, option("Cut the job into tiles if it needs more. [default: a share of free]", "2GB")]
Scheduler = Annotated[str | None, option("Run the tiles on this Dask cluster.", "ADDRESS")]
Device = Annotated[str | None, option("A PyTorch device, such as cuda, for tight and csc4d.", "NAME")]
DryRun = Annotated[bool, flag("--dry-run", "Print the plan, with its memory and time, and stop.")]


def call(task: Callable[..., Any], options: dict[str, Any]) -> None:
    """Call `task` with the options that were given, and print what it returns."""
    given = {name: value for name, value in options.items() if value is not None}
    if "output" not in given and not given.get("dry_run"):
        raise csc4d.InputError("Name the file to write with -o.")
    if "atom_shape" in given:
        sizes = given["atom_shape"].lower().replace("x", " ").replace(",", " ").split()
        if len(sizes) != 4 or not all(size.isdecimal() for size in sizes):
            raise csc4d.InputError(f"The atom shape must be four whole numbers, such as 3,8,8,8, but is {sizes}.")
        given["atom_shape"] = tuple(map(int, sizes))
    given |= {name: given[name].lower() for name in ("method", "effort", "sampling", "time_basis") if name in given}
    with progress() as callback:
        result = task(**given, callback=callback)
    print(result if given.get("dry_run") else f"{result}\nWrote {given['output']}")


def reconstruct(
    capture: Annotated[str, typer.Argument(help="From `import` or `simulate`.")],
    output: Output = None,
    method: Annotated[
        str | None, option("tight (the default), csc4d (the papers'), ssr, ssr-flow or tv.", "NAME")
    ] = None,
    effort: Effort = None,
    noise: Noise = None,
    strength: Strength = None,
    max_iterations: MaxIterations = None,
    tolerance: Tolerance = None,
    seed: Seed = None,
    dictionary: Dictionary = None,
    freeze: Freeze = False,
    save_dictionary: SaveDictionary = None,
    atom_count: AtomCount = None,
    atom_shape: AtomShape = None,
    time_basis: Annotated[str | None, option("The basis of ssr along frames: dct or wavelet.", "NAME")] = None,
    side_response: Annotated[str | None, option("The side camera's sensitivity in each band.", "LIST|FILE")] = None,
    keep_hot_pixels: Annotated[bool, flag("--keep-hot-pixels", "Fit even pixels that look hot.")] = False,
    check: Annotated[bool, typer.Option(help="Test the rig against the data, and correct the mask's offset.")] = True,
    memory: Memory = None,
    scheduler: Scheduler = None,
    device: Device = None,
    dry_run: DryRun = False,
) -> None:
    """Recover the video behind a capture. No option is needed."""
    call(csc4d.reconstruct, locals())


def upscale(
    video: Annotated[str, typer.Argument(help="The low-resolution video, in any format.")],
    output: Output = None,
    factor: Annotated[
        int | None, option("For rows and columns. [default: 2, if no other factor is given]", "N")
    ] = None,
    row_factor: Annotated[int | None, option("For rows alone.", "N")] = None,
    col_factor: Annotated[int | None, option("For columns alone.", "N")] = None,
    band_factor: Annotated[int | None, option("For bands.", "N")] = None,
    sampling: Annotated[str | None, option("How the camera sampled: box (the default) or subsample.", "NAME")] = None,
    blur: Annotated[float | None, option("The deviation of a Gaussian blur before that, in sharp pixels.", "X")] = None,
    method: Annotated[
        str | None, option("tight (the default), csc4d (the paper's), ssr, tv or bicubic.", "NAME")
    ] = None,
    effort: Effort = None,
    noise: Noise = None,
    max_iterations: MaxIterations = None,
    tolerance: Tolerance = None,
    seed: Seed = None,
    dictionary: Dictionary = None,
    freeze: Freeze = False,
    save_dictionary: SaveDictionary = None,
    axes: shared.Axes = None,
    variable: shared.Variable = None,
    memory: Memory = None,
    scheduler: Scheduler = None,
    device: Device = None,
    dry_run: DryRun = False,
) -> None:
    """Recover a sharper video from a low-resolution one."""
    call(csc4d.upscale, locals())
