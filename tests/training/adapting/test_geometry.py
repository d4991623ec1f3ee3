"""The geometry against a plain camera, its fit, its file, and the scan that follows it."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

import detector
from detector.base.boxes import around, centres, sizes
from detector.detection.model.geometry import Figures, Geometry, uprights
from detector.detection.scanning.atlas import Atlas, Pages, plan_cells
from detector.tracking.camera_motion import CameraMotion, Stabiliser
from detector.training.perspective import fit_to_blobs, fit_to_boxes, fit_to_people
from tests.training.adapting.scenes import Street

FIXTURE = Path(__file__).parents[2] / "detection" / "model" / "fixtures" / "format-3-geometry.npz"
SIZE = (320, 240)
CAMERAS = {
    "pole": Geometry(SIZE, 1.0, 0.55, 0.0, 5.0),
    "upside down": Geometry(SIZE, 0.7, 1.0, 3.0, 4.0),
    "fisheye": Geometry(SIZE, 0.33, 1.5, 0.0, 2.0, lens=0.1),
}


def points(count, seed=0):
    return np.random.default_rng(seed).uniform(0.05, 0.95, (count, 2)) * SIZE


@pytest.mark.parametrize(("tilt", "roll"), [(30, 0), (60, 90), (80, -150)])
def test_a_thin_person_is_seen_as_a_pinhole_camera_sees_them(tilt, roll):
    street, places = Street(tilt, roll), points(20)
    elevation = (street.height - 0.85) / 0.01
    geometry = Geometry(SIZE, street.focal / 400, *np.radians([tilt, roll]), elevation, girth=1e-6)
    leans, lengths, _ = geometry.figures(places)
    for place, lean, length in zip(places, leans, lengths, strict=True):
        (feet, head), _ = street.project([(*street.place_at(place), z) for z in (0.845, 0.855)])
        assert head - feet == pytest.approx(length * np.array([np.sin(lean), -np.cos(lean)]), 1e-3)


@pytest.mark.parametrize("name", CAMERAS)
@pytest.mark.parametrize("kind", ["people", "blobs", "boxes"])
def test_a_fit_recovers_the_camera_though_a_fifth_of_the_people_are_mismeasured(name, kind):
    true, random, places = CAMERAS[name], np.random.default_rng(1), points(120)
    doubt = np.where(np.arange(120) % 5, 0.05, 0.8)
    leans, lengths, widths = true.figures(places)
    errors = np.exp(random.normal(0, doubt))
    seen = Figures(leans + random.normal(0, doubt), lengths * errors, widths * errors)
    fitted = {
        "people": lambda: fit_to_people(SIZE, places, seen, true.girth),
        "blobs": lambda: fit_to_blobs(SIZE, places, seen),
        "boxes": lambda: fit_to_boxes(SIZE, true.boxes(np.column_stack([places, seen.lengths]))),
    }[kind]()
    others = points(50, seed=2)
    found, wanted = (
        sizes(each.boxes(np.column_stack([others, each.figures(others).lengths])))
        for each in (fitted, true)
    )
    assert np.quantile(np.abs(np.log(found / wanted)), 0.9) < 0.12


@pytest.mark.parametrize("name", CAMERAS)
def test_each_place_is_in_one_cell_that_has_its_length(name):
    geometry, places = CAMERAS[name], points(200)
    cells = plan_cells(geometry, 10)
    inside = ((places[:, None] >= cells[:, :2]) & (places[:, None] < cells[:, 2:4])).all(axis=2)
    assert (inside.sum(axis=1) == 1).all()
    low, high = cells[inside.argmax(axis=1), 4:].T
    lengths = geometry.figures(places).lengths
    assert ((low <= lengths) & (lengths <= high)).all()
    positions = np.column_stack([places, lengths])
    assert np.allclose(geometry.positions(geometry.boxes(positions)), positions)


@pytest.mark.parametrize("bgr", [False, True])
def test_the_atlas_cuts_what_opencv_warps_also_beyond_the_image(bgr):
    random = np.random.default_rng(0)
    image = cv2.GaussianBlur(random.integers(0, 256, (*SIZE[::-1], 3), np.uint8), (0, 0), 3)
    image = cv2.normalize(image, None, 0, 255, cv2.NORM_MINMAX)
    turns = uprights(random.uniform(-3, 3, 12), random.uniform(0.7, 1.5, 12))
    pages = Pages.of(points(12), turns, SIZE)
    steps = np.geomspace(0.5, 3, 12)[:, None]
    regions = around(
        pages.origins(np.arange(12)) + random.uniform(-20, 20, (12, 2)), steps * (21, 34)
    )
    planes = Atlas(image, None, pages, bgr=bgr).cut(regions, 21, 34)
    for cut, turn, middle in zip(
        planes, turns * steps[..., None], pages.to_image(centres(regions)), strict=True
    ):
        warp = np.column_stack([turn, middle - turn @ (10, 16.5) - 0.5])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        plain = cv2.warpAffine(image, warp, (21, 34), flags=flags, borderMode=cv2.BORDER_REPLICATE)
        assert (
            np.abs(cut.transpose(1, 2, 0) - plain[..., :: -1 if bgr else 1].astype(int)).mean()
            < 2.5
        )


def test_the_fixture_opens_and_is_written_the_same(tmp_path):
    model = detector.load_model(FIXTURE)
    assert replace(model.geometry, view="") == CAMERAS["upside down"]
    model.save(tmp_path / "again.npz")
    assert detector.load_model(tmp_path / "again.npz").geometry == model.geometry


@pytest.mark.parametrize(
    "change",
    [{"focal": 0}, {"tilt": "steep"}, {"size": [320]}, {"pace": [1, None]}, {"view": "ff"}],
)
def test_a_damaged_geometry_is_refused(change, tmp_path):
    damaged = replace(CAMERAS["pole"], **change)
    replace(detector.load_model(FIXTURE), geometry=damaged).save(tmp_path / "damaged.npz")
    with pytest.raises(detector.PedhogError, match=f"geometry.{next(iter(change))}"):
        detector.load_model(tmp_path / "damaged.npz")


def grey(street, number):
    return cv2.cvtColor(street.frame(number)[0], cv2.COLOR_RGB2GRAY)


def test_a_camera_knows_its_scene_with_people_and_in_the_dusk_but_not_another():
    geometry = CAMERAS["pole"].with_view(grey(Street(people=0), 0))
    assert geometry.fits(SIZE, grey(Street(people=4), 7) // 3)
    assert not geometry.fits(SIZE, grey(Street(seed=1), 7))
    assert not geometry.fits((320, 180), grey(Street(people=0), 0))


def test_a_camera_is_fixed_though_a_crowd_flows_through_most_of_its_picture():
    random = np.random.default_rng(0)
    wall, crowd = (cv2.blur(random.integers(0, 256, (160, 400), np.uint8), (3, 3)) for _ in "ab")
    for rows, is_still in (128, True), (160, False):
        camera = CameraMotion()
        for number in range(10):
            picture = np.vstack([crowd[:rows, 2 * number :][:, :200], wall[rows:, :200]])
            camera.update(picture, number / 5, np.empty((0, 4)), is_urgent=False)
        assert camera.is_still == is_still


def test_a_swaying_camera_is_steadied_and_a_turned_one_is_not():
    scene = grey(Street(people=0, size=(400, 300)), 0)
    stabiliser = Stabiliser(scene[50:200, 50:250])
    assert stabiliser.warp(scene[48:198, 53:253])[:, 2] == pytest.approx([-3, 2], abs=0.3)
    assert Stabiliser(scene[50:200, 50:250]).warp(255 - scene[120:270, 150:350] // 3) is None
