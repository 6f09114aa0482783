import numpy as np
import pytest
from cases import scene
from numpy.testing import assert_allclose

import csc4d
from csc4d import import_capture


def filmed(sensor, codes, shots, size=1, leak=0.0):
    """Return the codes that were sent, the masks that they made for 4 frames, and the stack of images."""
    layers = 1 if sensor == "sd-cassi" else 6
    sent = np.random.default_rng(0).random((codes, layers, 24 // size, 32 // size)) < 0.5
    masks = np.array([leak + (1 - leak) * np.kron(sent[n % codes], np.ones((size, size))) for n in range(4 * shots)])
    masks = masks.reshape(4, shots, layers, 24, 32)
    y = csc4d.simulate(scene(4, 6, 24, 32), sensor, mask=masks, mask_axes="frame,shot,band,row,col").measurements
    return sent.squeeze(1) if layers == 1 else sent, masks, y.reshape(-1, *y.shape[2:])


@pytest.mark.parametrize("sensor", ["3d-cassi", "c-cassi", "sd-cassi"])
@pytest.mark.parametrize(("codes", "shots"), [(3, 3), (4, 2), (5, 2), (12, 3), (16, 3)])
def test_a_stack_and_a_list_of_codes_give_every_frame_its_masks(sensor, codes, shots):
    sent, masks, stack = filmed(sensor, codes, shots, size=2, leak=0.04)
    capture = import_capture(stack, sensor, sent, bands=6, shots=shots, feature_size=2, leak=0.04)
    assert_allclose(np.broadcast_to(capture.rig.mask, masks.shape), masks, rtol=1e-6)
    assert_allclose(capture.measurements.reshape(stack.shape), stack)


def test_the_leak_is_found_from_an_exposure_with_every_mirror_off():
    sent, masks, stack = filmed("3d-cassi", 2, 2, leak=0.05)
    off = 0.05 * scene(4, 6, 24, 32)[0].sum(axis=0)
    capture = import_capture(stack + 9, "3d-cassi", 255 * np.uint8(sent), shots=2, leak=off + 9, dark=9)
    assert_allclose(capture.rig.mask[0] / 255, masks[0], atol=0.002)


def test_a_saved_rig_reads_a_stack_of_another_length(tmp_path):
    sent, masks, stack = filmed("c-cassi", 6, 2)
    import_capture(stack[:2], "c-cassi", sent, shots=2, save_rig=tmp_path / "rig.h5")
    assert_allclose(import_capture(stack, rig=tmp_path / "rig.h5").rig.mask, masks)


def test_a_grid_that_lies_a_pixel_off_is_fitted():
    sent = np.random.default_rng(0).random((2, 6, 32, 32)) < 0.5
    rig = import_capture(np.ones((4, 64, 64)), "3d-cassi", sent, shots=2, feature_size=2).rig
    capture = csc4d.simulate(scene(2, 6, 64, 64), rig=rig, mask_shift="1,0", noise="gaussian:40")
    assert csc4d.reconstruct(capture, max_iterations=2).rig.fitted == {"down": [1, 1]}


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"shots": 2}, "--feature-size 2"),
        ({"feature_size": 2}, "give --shots"),
        ({"shots": 3, "feature_size": 2}, "8 images, which do not divide"),
        ({"shots": 2, "feature_size": 0}, "--feature-size must"),
        ({"shots": 2, "feature_size": 2, "leak": 4}, "0.04 for 4%"),
        ({"shots": 2, "feature_size": 2, "leak": np.full((24, 32), 99)}, "every mirror off"),
    ],
)
def test_a_refusal_names_the_option_that_would_fit(options, advice):
    sent, _, stack = filmed("3d-cassi", 4, 2, size=2)
    with pytest.raises(csc4d.InputError, match=advice):
        import_capture(stack, "3d-cassi", sent, **options)
