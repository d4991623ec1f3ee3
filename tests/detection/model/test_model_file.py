"""The files in fixtures/ stand for those that users hold. Never write them anew."""

import json
import time
import zipfile
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest

from detector import Detector, Model, PedhogError, load_model
from detector.base.defaults import MAX_MODEL_BYTES, PresetName
from detector.detection.features.extractor import FAMILIES
from detector.detection.model import Stage
from detector.detection.model.archive import FORMAT_VERSION
from detector.detection.scanning.pyramid import Pyramid, cut_features
from detector.detection.scanning.sliding import apply_heads

FIXTURE = Path(__file__).parent / "fixtures" / "format-1.npz"
FORMAT_3 = FIXTURE.with_name("format-3.npz")
FORMAT_4 = FIXTURE.with_name("format-4.npz")
MODEL = load_model(FIXTURE)
# Of the last stage: each family's part of the score of three windows.
FAMILY_SCORES = {
    "dalal": [-0.2093, -0.1546, -0.0882],
    "dalal-linear": [0.0542, 0.0453, 0.1289],
    "fhog": [-0.6492, 0.0864, -0.6401],
    "colour": [0.3242, -0.1122, 0.3848],
    "colour-near": [0.1592, 0.4883, 0.6638],
    "colour-far": [-0.5599, -0.3687, -0.1874],
    "texture": [0.2311, 0.1785, -0.0396],
}
# Of each stage: the score and box correction of the first of those windows.
OUTPUTS = [[-0.6572, 0.1313, -0.101, -0.0522], [-0.3997, -0.3431, 0.0464, 0.4327]]


def picture():
    """Coloured waves under noise. NumPy has frozen the stream of RandomState."""
    y, x = np.mgrid[:80, :90]
    waves = np.dstack([np.sin(x / 5 + y / 9), np.cos(x * y / 300), np.sin(y / 4 - x / 11)])
    return (118 + 100 * waves + np.random.RandomState(0).randint(0, 20, waves.shape)).astype(
        np.uint8
    )


def features(stage):
    """Of windows at full size and on whole pixels, so that resampling plays no part."""
    half = np.array([stage.window.object_width, stage.window.object_height]) / 2
    centres = np.array([[30, 30], [45, 50], [62, 36]])
    boxes = np.hstack([centres - half, centres + half])
    return cut_features(stage.window, Pyramid(picture()), boxes, 1)


def contents(path=FIXTURE):
    with np.load(path) as archive:
        arrays = dict(archive)
    return json.loads(arrays.pop("metadata").tobytes()), arrays


def write(path, metadata, arrays):
    np.savez(path, metadata=np.frombuffer(json.dumps(metadata).encode(), np.uint8), **arrays)


def assert_refused(path, message):
    with pytest.raises(PedhogError) as caught:
        load_model(path)
    named, _, cause = str(caught.value).partition(": ")
    assert named == str(path)
    assert message in cause


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.npz"


def test_format_1_keeps_its_fields():
    assert (MODEL.label, MODEL.threshold, MODEL.object_height) == ("piéton", 0.375, 24)
    assert MODEL.training == {"seed": 7, "rounds": [1, 2]}
    np.testing.assert_array_equal(MODEL.mean_gradient, np.arange(32 * 24).reshape(32, 24) % 7)
    np.testing.assert_array_equal(MODEL.mean_window, np.arange(2652).reshape(34, 26, 3) % 251)
    windows = [stage.window for stage in MODEL.stages]
    assert [w.extractor.names for w in windows] == [("fhog",), tuple(FAMILY_SCORES)]
    assert [(w.extractor.cell, *w.shape) for w in windows] == [(4, 3, 2, 31), (8, 3, 2, 140)]
    assert [(w.object_width, w.object_height) for w in windows] == [(6, 12), (12, 24)]
    assert [stage.bias for stage in MODEL.stages] == [-0.5, 0.25]


def test_format_1_keeps_its_scores_and_corrections():
    outputs = [apply_heads(stage, features(stage))[0] for stage in MODEL.stages]
    np.testing.assert_allclose(outputs, OUTPUTS, atol=3e-3)


@pytest.mark.parametrize("name", FAMILY_SCORES)
def test_a_family_name_keeps_its_meaning(name):
    stage = MODEL.stages[-1]
    channels = dict(stage.window.extractor.families)[FAMILIES[name]]
    scores = (features(stage) * stage.weights)[..., channels].sum(axis=(1, 2, 3))
    approximate_angles = name.startswith("dalal")
    assert scores == pytest.approx(FAMILY_SCORES[name], abs=5e-3 if approximate_angles else 2e-4)


def test_format_2_keeps_its_fields_and_scores_but_no_middle_stage(caplog):
    model = load_model(FIXTURE.with_name("format-2.npz"))
    assert "middle stages are left out" in caplog.text
    first = model.stages[0]
    assert (first.window.overhang, first.window.max_gain) == ((0.375, 0.125, 0.25), 3)
    np.testing.assert_allclose(first.mean_features.ravel(), np.arange(186) / 186)
    np.testing.assert_array_equal(first.unadapted, np.arange(187))
    pyramid, scores = Pyramid(picture() // 4, first.window), []
    for stage in model.stages:
        half = np.array([stage.window.object_width, stage.window.object_height]) / 2
        cut = cut_features(stage.window, pyramid, np.r_[30 - half, 30 + half][None], 1)
        scores.append(apply_heads(stage, cut)[0, 0])
    assert scores == pytest.approx([0.2141, -0.374], abs=3e-3)


def test_format_3_keeps_its_gates_and_its_kernel_stage():
    model = load_model(FORMAT_3)
    first, last = model.stages
    assert first.gates == {"fast": -1, "balanced": -1.25, "accurate": -1.5}
    assert last.gates == {"fast": -1.25, "balanced": -1.5, "accurate": -1.75}
    assert last.kernel.added(features(last)) == pytest.approx([0.7511, 0.4792, 0.1387], abs=3e-3)


@pytest.mark.parametrize("name", [name for name in contents(FORMAT_3)[1] if "kernel" in name])
def test_a_kernel_stage_of_the_wrong_shape_is_refused(name, path):
    metadata, arrays = contents(FORMAT_3)
    write(path, metadata, {**arrays, name: arrays[name][1:]})
    assert_refused(path, f"{name} has shape")


def test_a_kernel_stage_on_the_sliding_stage_is_refused(path):
    replace(MODEL, stages=load_model(FORMAT_3).stages[1:]).save(path)
    assert_refused(path, "only the last of several stages")


def test_format_4_is_what_is_written(path):
    load_model(FORMAT_4).save(path)
    np.testing.assert_equal(contents(path), contents(FORMAT_4))
    assert contents(path)[0]["version"] == FORMAT_VERSION


# What the release of format 3 found with each preset: how many boxes, and the sum of their edges.
# It was given format 2 without the middle stage.
FOUND = {
    "format-1.npz": [(21, 3358), (26, 4110), (52, 8874)],
    "format-2.npz": [(62, 9702), (61, 9721), (23, 2508)],
    "format-3.npz": [(15, 2717), (25, 3948), (43, 7013)],
}


@pytest.mark.parametrize("name", FOUND)
def test_an_older_file_keeps_its_arrays_and_its_detections_when_saved_again(name, path):
    load_model(old := FIXTURE.with_name(name)).save(path)
    np.testing.assert_equal(asdict(load_model(path)), asdict(load_model(old)))
    if len(contents(old)[0]["stages"]) == 2:
        np.testing.assert_equal(contents(path)[1], contents(old)[1])
    for model in (old, path):
        finders = [Detector(model, preset=each, threshold=-3, min_height=24) for each in PresetName]
        found = [finder.detect(picture()).boxes for finder in finders]
        np.testing.assert_allclose([(len(each), each.sum()) for each in found], FOUND[name], 1e-3)


BARE = Model((Stage(MODEL.stages[0].window, MODEL.stages[0].weights / 3, 0.1),), -1 / 3, 12.5)


ODD_NAME = replace(
    BARE, label="caf\udce9", training={"caf\udce9": "\udce9"}
)  # from a folder's name


@pytest.mark.parametrize("model", [MODEL, BARE, ODD_NAME], ids=["full", "bare", "odd name"])
def test_a_round_trip_changes_nothing(model, path):
    model.save(path)
    np.testing.assert_equal(asdict(load_model(path)), asdict(model))


def test_the_same_model_gives_the_same_bytes_on_any_day(path, monkeypatch):
    MODEL.save(path)
    first, later = path.read_bytes(), time.time() + 1e7
    monkeypatch.setattr(time, "time", lambda: later)
    load_model(path).save(path)
    assert path.read_bytes() == first
    replace(MODEL, threshold=0).save(path)
    assert path.read_bytes() != first


def test_a_missing_file_names_the_bundled_models(path):
    assert_refused(path, "pedestrian and dalal-triggs")


def test_a_truncated_file_is_refused(path):
    whole = FIXTURE.read_bytes()
    for length in [*range(0, len(whole), 97), len(whole) - 1]:
        path.write_bytes(whole[:length])
        assert_refused(path, "not a usable model file")


def test_pickled_objects_are_refused_without_being_loaded(path):
    class Marker:
        def __reduce__(self):
            return Path.touch, (path.with_name("unpickled"),)

    metadata, arrays = contents()
    write(path, metadata, {**arrays, "weights_0": np.array([Marker()])})
    assert_refused(path, "pickle")
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("name", ["weights_0", "box_weights_1", "box_bias_0", "mean_gradient"])
@pytest.mark.parametrize("value", [np.nan, -np.inf, 1e300])
def test_values_that_are_not_finite_in_float32_are_refused(name, value, path):
    metadata, arrays = contents()
    arrays[name] = arrays[name].astype(float)
    arrays[name].flat[-1] = value
    write(path, metadata, arrays)
    assert_refused(path, f"{name} holds values that are not finite")


@pytest.mark.parametrize("name", contents()[1])
def test_a_shape_that_contradicts_the_metadata_is_refused(name, path):
    metadata, arrays = contents()
    write(path, metadata, {**arrays, name: arrays[name][1:]})
    assert_refused(path, f"{name} has shape")


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("version", FORMAT_VERSION + 1, "upgrade pedhog"),
        ("features", ["fhog", "depth"], "'depth': upgrade pedhog"),
        ("features", ["colour", "fhog"], "must begin with a kind of HOG"),
        ("format", "other", "format cannot be 'other'"),
        ("stages", [], "stages cannot be []"),
        ("threshold", np.nan, "threshold cannot be nan"),
        ("bias", np.inf, "bias cannot be inf"),
        ("cell", 0, "cell cannot be 0"),
        ("rows", 4, "weights_0 has shape"),
        ("rows", 10**9, "window cannot be"),
    ],
)
def test_wrong_or_newer_metadata_is_refused(key, value, message, path):
    metadata, arrays = contents()
    (metadata if key in metadata else metadata["stages"][0])[key] = value
    write(path, metadata, arrays)
    assert_refused(path, message)


def test_a_newer_file_says_to_upgrade_whatever_else_has_changed(path):
    write(path, {"format": "pedhog", "version": FORMAT_VERSION + 1}, {})
    assert_refused(path, "upgrade pedhog")


def test_a_file_that_unpacks_to_too_much_is_refused(path):
    path.write_bytes(FIXTURE.read_bytes())
    with (
        zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("padding.npy", "w") as member,
    ):
        for _ in range(MAX_MODEL_BYTES // 2**20):
            member.write(bytes(2**20))
    assert_refused(path, "unpacks to more than 256 MiB")


def mutate_bytes(path, random):
    data = bytearray(FIXTURE.read_bytes())
    at = random.integers(len(data))
    data[at : at + random.choice([1, 1, 1, 0, 9])] = random.bytes(1)
    path.write_bytes(data)


def mutate_array_header(path, random):
    """Inside a sound archive, whose checksums would otherwise catch it first."""
    with zipfile.ZipFile(FIXTURE) as source, zipfile.ZipFile(path, "w") as archive:
        chosen = random.choice(source.namelist())
        for name in source.namelist():
            data = bytearray(source.read(name))
            if name == chosen:
                data[random.integers(90)] = random.choice(list(b"0129 ,()'<>fiuOU\0\xff"))
            archive.writestr(name, data)


def mutate_metadata(path, random):
    values = [
        None,
        True,
        -1,
        0,
        1,
        2,
        0.5,
        1e-300,
        1e300,
        10**400,
        np.nan,
        "",
        "fhog",
        [],
        [[]],
        {},
    ]
    metadata, arrays = contents(random.choice([FIXTURE, FORMAT_3, FORMAT_4]))
    inner = [value for value in metadata["stages"][1].values() if isinstance(value, dict)]
    entry = random.choice([metadata, *metadata["stages"], arrays, *inner])
    key = random.choice(list(entry))
    entry[key] = values[random.integers(len(values))]
    if random.random() < 0.2:
        del entry[key]
    write(path, metadata, arrays)


@pytest.mark.parametrize("mutate", [mutate_bytes, mutate_array_header, mutate_metadata])
def test_any_mutation_gives_a_model_that_works_or_our_own_error(mutate, path):
    random, image, outcomes = np.random.default_rng(0), picture()[:30, :20], set()
    for _ in range(300):
        mutate(path, random)
        try:
            model = load_model(path)
        except PedhogError:
            outcomes.add(PedhogError)
        else:
            outcomes.add(type(model))
            found = Detector(model, preset="fast", threads=1).detect(image)
            assert np.isfinite(found.boxes).all()
    assert outcomes == {Model, PedhogError}
