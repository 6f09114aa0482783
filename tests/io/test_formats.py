import itertools
import json

import h5py
import hdf5storage
import imagecodecs
import numpy as np
import pytest
import scipy.io
import tifffile
import xarray
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from spectral.io import envi

from csc4d import InputError, Video, convert, open_video, write_video
from csc4d._backend import pieces
from csc4d.io.formats import matlab
from csc4d.io.video import same_kind

AXES = ("frame", "band", "row", "col")
SUFFIXES = [".npy", ".mat", ".h5", ".zarr", ".tif", ".hdr", ".envi"]
VIDEO = np.arange(2 * 3 * 5 * 7, dtype=np.float32).reshape(2, 3, 5, 7)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def values(source, **options):
    return open_video(source, **options).data[...]


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize(
    ("shape", "dtype", "wavelengths", "unit"),
    [
        ((2, 3, 5, 7), "float32", (453.5, 462.0, 648.125), "nm"),
        ((1, 4, 3, 3), "uint16", (13.3, 11.2, 8.4, 6.9), "µm"),
        ((3, 1, 4, 1), "float64", None, "nm"),
    ],
)
def test_every_format_keeps_values_wavelengths_units_and_settings(suffix, shape, dtype, wavelengths, unit, rng):
    data = (1000 * rng.random(shape)).astype(dtype)
    units, record = "W/m² {sr}\nbands = 9 %41", {"method": "tv", "history": [1.5, 2], "note": "</µ>"}
    write_video(f"v{suffix}", Video(data, wavelengths, unit, units, record))
    back = open_video(f"v{suffix}")
    assert_array_equal(back.data[...], data, strict=True)
    assert (back.wavelengths, back.wavelength_unit, back.units, back.record) == (wavelengths, unit, units, record)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_pieces_smaller_than_a_frame_are_written_and_windows_read(suffix, monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_BYTES", 4 * 40)
    monkeypatch.setattr(matlab, "V5_BYTES", 0)
    sizes = []
    source = pieces.Lazy(VIDEO.shape, VIDEO.dtype, lambda region: sizes.append(VIDEO[region].size) or VIDEO[region])
    write_video(f"v{suffix}", Video(source))
    assert max(sizes) <= 40
    data = open_video(f"v{suffix}").data
    for window in (np.s_[...], np.s_[1], np.s_[:, 1:, 2:4, 1:6], np.s_[..., ::-2], np.s_[-1, ::2, 3], np.s_[:0]):
        assert_array_equal(data[window], VIDEO[window])


def test_other_programs_read_what_we_write():
    video = Video(VIDEO, (450.0, 500.0, 620.0))
    for suffix in SUFFIXES:
        write_video(f"v{suffix}", video)
    assert_array_equal(np.load("v.npy"), VIDEO)
    assert_array_equal(scipy.io.loadmat("v.mat")["video"], VIDEO.transpose(2, 3, 1, 0))
    assert_array_equal(tifffile.imread("v.tif"), VIDEO)
    with h5py.File("v.h5") as file:
        assert_array_equal(file["video"], VIDEO)
    labelled = xarray.open_zarr("v.zarr", consolidated=False, chunks=None)["video"]
    assert_array_equal(labelled.sel(band=500), VIDEO[:, 1])
    cube = envi.open("v.envi/frame0001.hdr")
    assert_array_equal(cube.open_memmap(), VIDEO[1].transpose(1, 2, 0))
    assert cube.bands.centers == [450, 500, 620]


def test_a_hypercube_round_trips_in_every_declared_order(rng):
    video = rng.integers(255, size=(16, 16, 16, 16), dtype=np.uint8)
    for order in itertools.permutations(range(4)):
        names = [AXES[axis] for axis in order]
        np.save("v.npy", video.transpose(order))
        assert_array_equal(values("v.npy", axes=",".join(names)), video)
        labelled = xarray.DataArray(video.transpose(order), dims=names)
        assert_array_equal(values(labelled), video)
        assert same_kind(open_video(labelled), labelled).identical(labelled)


def test_matlab_v5_and_v73_read_the_same():
    stored = VIDEO.transpose(2, 3, 1, 0)
    scipy.io.savemat("old.mat", {"cube": stored, "wavelength": [450, 460, 480]})
    hdf5storage.savemat("new.mat", {"cube": stored, "wavelength": np.array([450, 460, 480])})
    for name in ("old.mat", "new.mat"):
        assert_array_equal(values(name), VIDEO)
        assert open_video(name).wavelengths == (450, 460, 480)
    scipy.io.savemat("still.mat", {"cube": stored[..., 0]})
    assert_array_equal(values("still.mat"), VIDEO[:1])


def test_matlab_structs_are_searched():
    for save in (scipy.io.savemat, hdf5storage.savemat):
        save(f"{save.__module__}.mat", {"run": {"cube": VIDEO.transpose(2, 3, 1, 0), "wl": np.array([4.0, 5, 7])}})
        video = open_video(f"{save.__module__}.mat")
        assert_array_equal(video.data[...], VIDEO)
        assert (video.wavelengths, video.wavelength_unit) == ((4, 5, 7), "µm")


def test_a_result_too_large_for_v5_is_written_as_v73(monkeypatch):
    monkeypatch.setattr(matlab, "V5_BYTES", 100)
    write_video("v.mat", Video(VIDEO, (1.0, 2.0, 4.0), "µm", record={"seed": 1}))
    with open("v.mat", "rb") as file:  # noqa: PTH123
        assert file.read(10) == b"MATLAB 7.3"
    assert_array_equal(hdf5storage.loadmat("v.mat")["video"], VIDEO.transpose(2, 3, 1, 0))
    assert (open_video("v.mat").wavelength_unit, open_video("v.mat").record) == ("µm", {"seed": 1})


def save_h5(name, **arrays):
    with h5py.File(name, "w") as file:
        file.update(arrays)


@pytest.mark.parametrize("suffix", [".mat", ".h5", ".npz"])
def test_the_only_plausible_array_is_taken_and_otherwise_all_are_listed(suffix):
    save = {".mat": lambda name, **arrays: scipy.io.savemat(name, arrays), ".h5": save_h5, ".npz": np.savez}[suffix]
    image = VIDEO[0, 0]
    save(f"one{suffix}", image=image, exposure=0.1, times=np.arange(9.0), note="hello")
    assert_array_equal(values(f"one{suffix}")[0, 0], image)
    save(f"two{suffix}", image=image, other=np.ones((4, 6)))
    with pytest.raises(InputError, match=r"image \(5, 7\), other \(4, 6\)"):
        open_video(f"two{suffix}")
    assert_array_equal(values(f"two{suffix}", variable="image")[0, 0], image)
    assert values(f"two{suffix}:other").shape == (1, 1, 4, 6)


@pytest.mark.parametrize(("suffix", "save"), [(".TIF", tifffile.imwrite), (".png", imagecodecs.imwrite)])
def test_folders_are_read_in_natural_order_at_full_depth_without_strays(suffix, save, tmp_path):
    for number in range(1, 12):
        save(f"f{number}{suffix}", np.full((5, 7), 1000 * number, np.uint16))
    for stray in ("Thumbs.db", f"._f1{suffix}"):
        (tmp_path / stray).write_bytes(b"junk")
    assert_array_equal(values(tmp_path)[0, :, 0, 0], 1000 * np.arange(1, 12))
    assert values(tmp_path, axes="frame,row,col").shape == (11, 1, 5, 7)
    save(f"f5{suffix}", np.zeros((4, 7), np.uint16))
    with pytest.raises(InputError, match="f5"):
        values(tmp_path)


def test_sixteen_bit_colour_png_keeps_its_depth():
    imagecodecs.imwrite("rgb.png", np.ascontiguousarray(VIDEO[1].transpose(1, 2, 0), np.uint16) * 301)
    assert_array_equal(values("rgb.png"), VIDEO[1:] * 301)


def test_tiff_as_other_programs_write_it():
    tifffile.imwrite("imagej.tif", VIDEO, imagej=True, metadata={"axes": "TZYX"})
    tifffile.imwrite("ome.tif", VIDEO.swapaxes(0, 1), ome=True, metadata={"axes": "CTYX"}, photometric="minisblack")
    tifffile.imwrite("lzw.tif", VIDEO, compression="lzw", photometric="minisblack")
    tifffile.imwrite("planar.tif", VIDEO, photometric="rgb", planarconfig="separate", byteorder=">")
    for name in ("imagej.tif", "ome.tif", "lzw.tif", "planar.tif"):
        assert_array_equal(values(name), VIDEO)
    for page in VIDEO[0]:
        tifffile.imwrite("appended.tif", page, append=True)
    tifffile.imwrite("rgb.tif", VIDEO[0].transpose(1, 2, 0), photometric="rgb")
    for name in ("appended.tif", "rgb.tif"):
        assert_array_equal(values(name), VIDEO[:1])
    tifffile.imwrite("last.tif", VIDEO.transpose(2, 3, 0, 1), photometric="rgb")
    assert_array_equal(values("last.tif", axes="row,col,frame,band"), VIDEO)


@pytest.mark.parametrize("interleave", ["bsq", "bil", "bip"])
@pytest.mark.parametrize("byteorder", [0, 1])
def test_envi_layouts(interleave, byteorder, tmp_path):
    extra = {"wavelength": [0.9, 0.7, 0.65], "wavelength units": "Micrometers"}
    cube = VIDEO[0].transpose(1, 2, 0)
    envi.save_image("c.hdr", cube, dtype=np.uint16, interleave=interleave, byteorder=byteorder, metadata=extra)
    header = tmp_path / "c.hdr"
    header.write_text(header.read_text().replace("byte order = 0\n", ""))
    for name in ("c.hdr", "c.img"):
        video = open_video(name)
        assert_array_equal(video.data[...], VIDEO[:1])
        assert (video.wavelengths, video.wavelength_unit) == ((0.9, 0.7, 0.65), "µm")


def labelled_video():
    coords = {"wavelength": ("wavelength", [700.0, 610.0, 450.0], {"units": "nanometers"}), "time": [0.0, 0.04]}
    array = xarray.DataArray(VIDEO, coords, ("time", "wavelength", "y", "x"), "radiance", {"units": "W"})
    return array.transpose("y", "time", "x", "wavelength")


@pytest.mark.parametrize("name", ["classic.nc", "two.zarr", "three.zarr"])
def test_named_dimensions_and_packed_values(name):
    packing = {"radiance": {"dtype": "int16", "scale_factor": 0.5, "add_offset": 3.0, "_FillValue": -99}}
    array = labelled_video().where(lambda a: a != 4)
    if name.endswith(".nc"):
        array.to_netcdf(name, engine="scipy", encoding=packing)
    else:
        array.to_zarr(name, zarr_format=2 if name == "two.zarr" else 3, consolidated=False, encoding=packing)
    video = open_video(name)
    assert_allclose(video.data[...], np.where(VIDEO == 4, np.nan, VIDEO))
    assert (video.wavelengths, video.wavelength_unit, video.units) == ((700, 610, 450), "nm", "W")


def test_netcdf4_dimension_scales_and_bare_zarr_arrays():
    with h5py.File("v.nc", "w") as file:
        cube = file.create_dataset("cube", data=VIDEO.transpose(2, 3, 1, 0))
        for axis, name in zip(cube.dims, ("y", "x", "wavelength", "time"), strict=True):
            file[name] = 500.0 + np.arange(cube.shape[axis._dimension])
            file[name].make_scale(name)
            axis.attach_scale(file[name])
    zarr.save_array("v.zarr", VIDEO)
    assert_array_equal(values("v.nc"), VIDEO)
    assert_array_equal(values("v.zarr"), VIDEO)
    assert open_video("v.nc").wavelengths == (500, 501, 502)


def test_xarray_comes_back_as_it_went_in():
    original = labelled_video()
    assert same_kind(open_video(original), original).equals(original)
    larger = same_kind(Video(np.ones((2, 3, 10, 14)), (700.0, 610.0, 450.0), units="W"), original)
    assert (larger.dims, larger.shape, larger.units) == (original.dims, (10, 2, 14, 3), "W")
    assert list(larger.time) == [0, 0.04]
    assert isinstance(same_kind(open_video(original), VIDEO), np.ndarray)


@pytest.mark.parametrize("shape", [(96, 80, 9, 8), (2, 64, 64, 16), (6, 20, 30)])
def test_an_order_that_is_doubtful_asks_for_axes(shape, command):
    np.save("v.npy", np.zeros(shape, np.uint8))
    status, _, message = command("info", "v.npy")
    assert status == 1
    assert "--axes" in message
    assert str(shape) in message


@pytest.mark.parametrize("axes", ["row,col", "row,row,band,frame", "a,b,row,col", "frame,shot,row,col"])
def test_axes_that_cannot_be_right_are_refused(axes):
    with pytest.raises(InputError, match="--axes"):
        open_video(VIDEO, axes=axes)


def test_a_sidecar_follows_a_copy_but_never_another_array(tmp_path):
    write_video("v.npy", Video(VIDEO, (1.0, 2.0, 3.0), record={"method": "tv"}))
    for name in ("v.npy", "v.npy.csc4d.json"):
        (tmp_path / f"copy-{name}").write_bytes((tmp_path / name).read_bytes())
    assert open_video("copy-v.npy").record == {"method": "tv"}
    np.save("v.npy", np.where(VIDEO == 100, 0, VIDEO))
    assert (open_video("v.npy").record, open_video("v.npy").wavelengths) == (None, None)


def test_convert_and_info_from_the_command_line(command, tmp_path):
    np.save("v.npy", VIDEO.transpose(2, 3, 1, 0))
    (tmp_path / "bands.csv").write_text("Band;Wavelength (µm)\n1;0,45\n2;0,5\n3;0,62\n", "utf-8")
    assert (
        command("convert", "v.npy", "--axes", "row,col,band,frame", "--wavelengths", "bands.csv", "-o", "v.h5")[0] == 0
    )
    facts = json.loads(command("info", "v.h5", "--json")[1])
    assert (facts["shape"], facts["max"], facts["wavelengths"]) == ([2, 3, 5, 7], 209, [0.45, 0.5, 0.62])
    assert "0.45, 0.5, 0.62 µm" in command("info", "v.h5")[1]
    convert("v.h5", "v.gif")
    assert (tmp_path / "v.gif").read_bytes().startswith(b"GIF")
