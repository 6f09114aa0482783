import pytest

from csc4d import InputError
from csc4d.io.tables import per_band


def read(tmp_path, text, quantity="wavelengths"):
    (tmp_path / "t.csv").write_bytes(text.encode())
    return per_band(tmp_path / "t.csv", quantity)


@pytest.mark.parametrize(
    "text",
    [
        "453.5\n462\n648.25\n",
        "453.5,462,648.25",
        "453.5 462 648.25\n",
        "453,5\n462\n648,25\n",
        "\ufeffWavelength (nm)\r\n453.5\r\n462\r\n648.25\r\n\r\n",
        "Wavelength (nm)\n453,5\n462,0\n648,25\n",
        "1,453.5\n2,462\n3,648.25\n",
        "Band;Wavelength;FWHM (nm)\n1;453,5;4\n2;462;4\n3;648,25;9\n;;\n",
        'band,wavelength\n1,"453,5"\n2,462\n3,"648,25"\n',
        "Rig 2, March\nExposure,20\n\nshift,wavelength\n0,453.5\n\n2,462\n4,648.25\n\nMeasured by A. N. Other\n",
        "sep=;\nshift;lambda;\n0;453.5 nm;\n2;462 nm;\n4;648.25 nm;\n",
        "# wavelength shift\n4.535e+02  0\n4.62e+02  2\n6.4825e+02  4\n",
        "wavelength\t453.5\t462\t648.25\nshift\t0\t2\t4\n",
        "name,wavelength,shift\n,nm,px\nblue,453.5,0\ncyan,462,2\nred,648.25,4\n",
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    assert read(tmp_path, text).values == (453.5, 462, 648.25)


def test_units_signs_and_percentages(tmp_path):
    text = "wavelength_um,shift,QE (%)\n0.45,−1.5,50\n0.5,+2,75\n"
    assert read(tmp_path, text) == ((0.45, 0.5), "µm")
    assert read(tmp_path, text, "dispersion") == ((-1.5, 2), "")
    assert read(tmp_path, text, "response").values == (0.5, 0.75)
    assert per_band("450nm, 500 nm 520", "wavelengths") == ((450, 500, 520), "nm")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("band,wavelength\n1,450\n2,\n3,500\n", "Line 3"),
        ("band,wavelength\n1,450\n2,470\n3,\n", "Line 4"),
        ("wavelength\n450\n470\n#REF!\n", "Line 4"),
        ("wavelength\n450\n4 70x\n500\n", "Line 3"),
        ("wavelength\n45O\n470\n500\n", "Line 2"),
        ("wavelength;shift\n950;0\n1,050;2\n", "thousands"),
        ("450.5,0.1\n470.5,2.2\n", "which column"),
        ("band,shift\n1,0\n2,2\n", "which column"),
        ("wavelength;shift\n950;0\n1.050;2\n", "thousands"),
        ("wavelength\nabout 450\n470\n", "Line 2"),
        ("band,wavelength\n1,450\n2,470\nMean,460\n", "Line 4"),
        ("wavelength\n", "no numbers"),
        ("wavelength\n450 nm\n0.5 um\n", "mixes"),
    ],
)
def test_a_doubtful_table_is_refused(tmp_path, text, words):
    with pytest.raises(InputError, match=words):
        read(tmp_path, text)
