"""A camera, or a method, is one file and one line of its registry. Here the file is this one."""

import inspect
import re
import sys
from dataclasses import dataclass, field, fields
from pathlib import Path

import numpy as np
import pytest
from cases import psnr, scene, share_of
from numpy.testing import assert_allclose
from typer.main import get_command

import csc4d
from csc4d.cameras import CAMERAS
from csc4d.cameras.camera import Camera
from csc4d.cli import build
from csc4d.methods import METHODS
from csc4d.methods.protocol import Cost, Entry


def two_prisms(mask, offsets, response):
    """The second prism undoes the first, so band b sees the mask from column b on, and lands where the others do."""
    shifts = [int(col) for _, col in offsets]
    cols = mask.shape[-1] - max(shifts)
    codes = [mask[:, :, band % mask.shape[2], :, s : s + cols] for band, s in enumerate(shifts)]
    return csc4d.CodedAperture(np.stack(codes, 2), [(0, 0)] * len(shifts))


TOY = Camera(
    disperses=True,
    one_code=True,
    sensor=two_prisms,
    margins=lambda spread: (spread, (0, 0)),
    mask_shape=lambda video, design: (1, design.shots or 1, 1, video[2], video[3] + design.spread[1]),
)


@dataclass
class Point:
    video: np.ndarray
    figures: dict = field(default_factory=dict)


class Projection:
    iterations, tolerance = 2, 0

    def search(self, *noise):
        return 1, 1

    refine = search

    def start(self, fit, guess):
        return Point(guess)

    def step(self, state, fit, parameters):
        return Point(fit.prox(state.video, 0))

    def atoms(self, state):
        return None


PROJECTION = Entry(lambda statistics, settings: Projection(), lambda settings: Cost(40, 0.1))


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(sys.modules, "toys", sys.modules[__name__])
    monkeypatch.setitem(CAMERAS, "toy", "toys:TOY")
    monkeypatch.setitem(METHODS, "projection", "toys:PROJECTION")


def test_a_new_camera_goes_from_simulate_through_tiles_to_a_report(command, tmp_path):
    truth = scene(2, 6, 72, 150)
    np.save("truth.npy", truth)
    assert command("simulate", "truth.npy", "--sensor", "toy", "--shots", 3, "-o", "capture.h5")[0] == 0
    capture = csc4d.open_capture("capture.h5")
    mask = capture.rig.mask[...]
    by_hand = sum(mask[:, :, 0, :, band : band + 150] * truth[:, band, None] for band in range(6))
    assert_allclose(capture.measurements[...], by_hand, rtol=1e-5)

    memory = f"{share_of(capture, 0.7) / 1e6}MB"
    assert command("reconstruct", "capture.h5", "--memory", memory, "--effort", "preview", "-o", "video.h5")[0] == 0
    video, whole = csc4d.open_video("video.h5"), csc4d.reconstruct(capture, effort="preview")
    assert video.record["tiles"] > 1
    assert psnr(video.data[...], truth) > psnr(whole.video, truth) - 0.5
    assert psnr(whole.video, truth) > psnr(truth.mean(axis=1, keepdims=True), truth) + 10

    assert command("report", "video.h5", "--capture", "capture.h5", "-o", "report.html")[0] == 0
    assert ">toy<" in (tmp_path / "report.html").read_text("utf-8")


def test_a_new_method_runs_from_the_command(command):
    capture = csc4d.simulate(scene(), "3d-cassi", output="capture.h5")
    assert command("reconstruct", "capture.h5", "--method", "projection", "--noise", "none", "-o", "video.npy")[0] == 0
    assert_allclose(capture.rig.operator().forward(np.load("video.npy")), capture.measurements[...], atol=1e-3)


def test_no_code_tests_the_name_of_a_camera_or_a_method():
    names = "|".join(f'"{name}"' for name in [*CAMERAS, *METHODS])
    pattern = re.compile(rf"(==|!=| in \()\s*({names})")
    sources = Path(csc4d.__file__).parent.rglob("*.py")
    assert [path.name for path in sources if pattern.search(path.read_text("utf-8"))] == []


@pytest.mark.parametrize("verb", ["reconstruct", "upscale"])
def test_each_setting_is_a_keyword_of_the_verb_and_an_option_of_its_command(verb, command):
    parameters, text = inspect.signature(getattr(csc4d, verb)).parameters, command(verb, "--help")[1]
    assert all(parameter.kind is not parameter.VAR_KEYWORD for parameter in parameters.values())
    for setting in fields(csc4d.Settings):
        assert parameters[setting.name].default == setting.default
        assert f"--{setting.name.replace('_', '-')} " in text


@pytest.mark.parametrize(
    "verb", ["import", "simulate", "reconstruct", "upscale", "encode", "compare", "report", "demo"]
)
def test_every_option_has_help(verb):
    options = get_command(build([verb])).commands[verb].params
    assert [option.name for option in options if not re.match(r"\(?\w.* .*\.", option.help)] == []


def test_the_version_is_the_installed_one(command):
    from importlib.metadata import version

    assert command("--version")[:2] == (0, f"csc4d {version('csc4d')}\n")
    assert csc4d.__version__ == version("csc4d")
