import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import csc4d
from csc4d import Video

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="There is no chromium on PATH.")


@pytest.fixture(scope="module")
def browser():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)


@pytest.fixture
def show(browser, tmp_path):
    """Open a video's report. The test fails on any console message, dialog, or request for another file."""
    page, path, faults = browser.new_page(), tmp_path / "report.html", []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda fault: faults.append(fault))
    page.on("request", lambda request: request.url.startswith(("data:", path.as_uri())) or faults.append(request))

    def open_report(video, **options):
        page.goto(csc4d.report(video, path, **options).as_uri())
        page.wait_for_selector("body[data-ready]")
        return page

    yield open_report
    page.close()
    assert not faults


def picture(page, canvas):
    script = "c => [c.height, c.width, [...c.getContext('2d').getImageData(0, 0, c.width, c.height).data]]"
    # A copy, because Chromium warns when one canvas is read repeatedly.
    copy = "c => { const d = c.cloneNode(); d.getContext('2d').drawImage(c, 0, 0); return d }"
    rows, cols, values = page.locator(canvas).evaluate_handle(copy).evaluate(script)
    return np.reshape(values, (rows, cols, 4))[..., :3]


def click(page, down, across, **options):
    box = page.locator("#video").bounding_box()
    page.click("#video", position={"x": across * box["width"], "y": down * box["height"]}, **options)


def saved_spectra(page):
    with page.expect_download() as download:
        page.click("#save")
    header, *rows = Path(download.value.path()).read_text("utf-8").splitlines()
    return header, np.loadtxt(rows, delimiter=",", ndmin=2).T


def test_sliders_play_and_clicks_show_the_videos_own_values(show, rng):
    wavelengths = (0.69, 0.62, 0.54, 0.47, 0.45)
    truth = rng.uniform(-50, 4000, (3, 5, 10, 14))
    video = Video(truth + rng.normal(0, 30, truth.shape), wavelengths, "µm")
    page = show(video, truth=truth)
    assert "True colour" in page.inner_text("#colour-caption")
    first = picture(page, "#video")

    page.fill("#frame", "2")
    assert_allclose(picture(page, "#video"), csc4d.to_rgb(video, 2), atol=25)
    page.fill("#band", "1")
    assert page.inner_text("#band-label") == "Band 1 · 0.62 µm"
    assert np.corrcoef(picture(page, "#video")[..., 0].ravel(), video.data[2, 1].ravel())[0, 1] > 0.9999

    click(page, 2.5 / 10, 11.5 / 14)
    click(page, 8.5 / 10, 0.5 / 14, modifiers=["Shift"])
    page.keyboard.press("ArrowRight")
    assert page.inner_text("#pins").startswith("Row 2, col 11: ")
    assert float(page.inner_text("#pins").split()[4]) == pytest.approx(video.data[2, 1, 2, 11], abs=0.6)
    assert page.locator("#spectrum path").count() == 4
    _, (positions, *spectra) = saved_spectra(page)
    assert_array_equal(positions, wavelengths)
    expected = [cube[2, :, row, col] for row, col in ((2, 11), (8, 1)) for cube in (video.data, truth)]
    assert_allclose(spectra, expected, atol=4300 / 2**17)

    page.check("#show-colour")
    page.click("#play")
    page.wait_for_function("() => document.getElementById('frame').value === '0'")
    page.fill("#frame", "0")
    assert page.inner_text("#play") == "Play"
    assert_array_equal(picture(page, "#video"), first)


def test_a_thinned_page_says_so_names_real_pixels_and_hides_no_fault(show, rng):
    video = rng.random((40, 20, 90, 120), np.float32)
    capture = csc4d.simulate(video, "sd-cassi", fixed=True)
    capture.measurements[0, 0, 1, 1] -= 100
    capture.measurements[0, 0, 60:] = np.nan
    page = show(video, capture=capture, megabytes=2)
    assert "one frame in 4 (10 of 40) and one row and column in 2" in page.inner_text("#sampling")
    residual = picture(page, "#residual")
    assert residual[0, 0, 2] > residual[0, 0, 0] + 50
    assert_array_equal(residual[30:], 127)

    page.fill("#frame", "3")
    click(page, 20.5 / 45, 50.5 / 60)
    header, (_, spectrum) = saved_spectra(page)
    assert "frame 12 row 40 col 100" in header
    assert_allclose(spectrum, video[12, :, 40, 100], atol=1e-5)


def test_one_band_is_plotted_through_time_with_a_gap_for_nan(show, rng):
    video = rng.random((5, 1, 3, 3))
    video[2, 0, 1, 1] = np.nan
    page = show(video)
    assert not page.is_visible("#band")
    assert page.get_attribute("#spectrum path", "d").count("M") == 2
    assert_allclose(saved_spectra(page)[1], [range(5), video[:, 0, 1, 1]], atol=1e-5)


def test_users_text_stays_text(show, rng, tmp_path):
    text = "</script><img src=x onerror=alert(1)>{{ 7 * 7 }} $\\no{$ \"&amp;'"
    record = {"method": text, "stopped": text, "notes": [text], "settings": {text: [text]}, "history": {text: [1, 2]}}
    path = tmp_path / "<script>alert(1)<script>.h5"
    csc4d.write_video(path, Video(rng.random((1, 2, 4, 4)), (1, 2), text, text, record))
    page = show(path)
    assert page.inner_text("h1") == path.name
    for place in ("#notes", "#facts", "table", "#band-label", "#band-caption", "#spectrum"):
        assert text in page.text_content(place)
    assert page.locator("script").count() == 2
    assert page.locator("[onerror]").count() == 0
