import gzip
import random
import re

import numpy as np
import pytest

from detector import Detector, Model, PedhogError, load_model
from detector.detection.model.opencv_file import MAX_BYTES, write_descriptor
from tests.pictures.explanation.scenes import ring_model, ring_stage, scene

MODEL = Model((ring_stage(("dalal",), 8, 16),), 0, 16)  # 24×32 px, 216 weights


def saved(path, change=lambda text: text, model=MODEL):
    write_descriptor(path, model.stages[0].window, model.stages[0])
    path.write_bytes(change(path.read_text()).encode())
    return path


@pytest.mark.parametrize("name", ["m.yml", "m.YAML", "m.xml", "m.json"])
@pytest.mark.parametrize("kind", ["dalal", "dalal-linear"])
def test_a_round_trip(tmp_path, kind, name):
    model = ring_model(kind)
    (ours,), (read,) = model.stages, load_model(saved(tmp_path / name, model=model)).stages
    np.testing.assert_array_equal(read.weights, ours.weights)
    assert read.bias == pytest.approx(ours.bias)
    assert read.window.extractor == ours.window.extractor


@pytest.mark.parametrize("name", ["m.yml", "m.xml", "m.json"])
def test_a_packed_file_opens_by_its_content(tmp_path, name):
    plain = saved(tmp_path / name).read_bytes()
    write_descriptor(tmp_path / f"{name}.gz", MODEL.stages[0].window, MODEL.stages[0])
    assert gzip.decompress((tmp_path / f"{name}.gz").read_bytes()) == plain
    (tmp_path / "bare.gz").write_bytes(gzip.compress(plain))
    (tmp_path / "unpacked.GZ").write_bytes(plain)  # OpenCV packs only for a lower-case ending
    for each in f"{name}.gz", "bare.gz", "unpacked.GZ":
        (stage,) = load_model(tmp_path / each).stages
        np.testing.assert_array_equal(stage.weights, MODEL.stages[0].weights)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (lambda: gzip.compress(b" " * (MAX_BYTES + 1), 1), "the unpacked file is larger"),
        (lambda: gzip.compress(b"a: 1")[:-9], "cannot read"),
        (lambda: gzip.compress(b"a: 1")[:10] + b"\xff" * 20, "cannot read"),
        (lambda: gzip.compress(b'{"a": '), "not valid JSON"),
        (lambda: gzip.compress(b'{"images": []}'), "not a file of OpenCV's"),
    ],
)
def test_a_damaged_packed_file(tmp_path, data, message):
    (tmp_path / "m.gz").write_bytes(data())
    with pytest.raises(PedhogError, match=f"m.gz: {message}"):
        load_model(tmp_path / "m.gz")


@pytest.mark.parametrize("name", ["m.json", "m.gz"])
def test_a_model_of_our_own_opens_under_such_a_name_too(tmp_path, name):
    MODEL.save(tmp_path / name)
    assert load_model(tmp_path / name).object_height == MODEL.object_height


def test_where_the_object_is_taken_to_lie(tmp_path):
    upright = load_model(saved(tmp_path / "m.yml", model=ring_model("dalal")))  # 48×80 px
    assert (upright.object_height, upright.object_aspect) == pytest.approx((60, 0.41))
    squat = load_model(saved(tmp_path / "m.yml"))
    assert (squat.object_height, squat.object_aspect) == (32, 0.75)
    assert (upright.label, squat.label) == ("person", "object")


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"),
        lambda text: text.replace("%YAML:1.0", "%YAML 1.2").replace("ction: 1", "ction: true"),
        lambda text: text.replace("---\n", "").replace("   signedGradient: 0\n", ""),
        lambda text: text.replace("winSigma: 4", "winSigma: -1.  # note: [automatic"),
        lambda text: text.replace("0.2\n", "2.0000000000000001e-01\n"),
        lambda text: text.replace("nbins: 9", 'nbins: "9"'),
        lambda text: text + "other:\n   nbins: 18\n",
    ],
)
def test_yaml_as_other_versions_and_editors_save_it(tmp_path, change):
    (stage,) = load_model(saved(tmp_path / "m.yml", change)).stages
    np.testing.assert_array_equal(stage.weights, MODEL.stages[0].weights)
    assert stage.window.extractor.names == ("dalal",)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("winSize", "25 32"),
        ("winSize", "8000 8000"),
        ("cellSize", "8 4"),
        ("cellSize", "0 0"),
        ("blockSize", "24 24"),
        ("blockStride", "4 4"),
        ("nbins", "18"),
        ("derivAperture", "3"),
        ("winSigma", "8"),
        ("histogramNormType", "1"),
        ("L2HysThreshold", "0.3"),
        ("signedGradient", "1"),
    ],
)
def test_an_unsupported_setting_is_refused_by_name(tmp_path, name, value):
    path = saved(
        tmp_path / "m.xml", lambda text: re.sub(f"<{name}>[^<]*", f"<{name}>{value}", text)
    )
    with pytest.raises(PedhogError, match=f"m.xml: {name} is {value}, but"):
        load_model(path)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("m.yml", lambda text: text[:-6], "cut short"),
        ("m.yml", lambda text: text.partition("   SVM")[0], "SVMDetector is missing"),
        ("m.yml", lambda text: text.replace("tor: [", "tor: [ 1,"), "218 weights.* needs 216"),
        ("m.yml", lambda text: text.replace("tor: [", "tor: [ nan,"), "not finite"),
        ("m.yml", lambda text: text + "   nbins: 18\n", "nbins is given twice"),
        ("m.yml", lambda text: "names: [person]", "not a file of OpenCV's HOGDescriptor"),
        ("m.yml", lambda text: "a:\n  b: " + "[" * 10**5 + "]" * 10**5, "not a file of OpenCV's"),
        ("m.yml", lambda text: text + " " * MAX_BYTES, "larger than the limit"),
        ("m.xml", lambda text: "<a>" * 10**4 + "</a>" * 10**4, "nested"),
        ("m.xml", lambda text: '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', "entities"),
    ],
)
def test_a_damaged_file(tmp_path, name, change, message):
    with pytest.raises(PedhogError, match=f"{name}: .*{message}"):
        load_model(saved(tmp_path / name, change))


@pytest.mark.parametrize("name", ["m.yml", "m.xml", "m.json"])
def test_a_mutated_file_gives_a_working_model_or_our_error(tmp_path, name):
    path, chance, refused = saved(tmp_path / name), random.Random(0), 0
    clean, image = path.read_bytes(), scene(size=(40, 40))
    pieces = [b"", b"-", b"0", b"9", b".5", b"e99", b" ", b"\n", b"[", b":", b"<", b"\xff", b"\0"]
    for _ in range(300):
        at = chance.randrange(chance.choice([450, len(clean)]))
        path.write_bytes(clean[:at] + chance.choice(pieces) + clean[at + chance.randrange(4) :])
        try:
            found = Detector(path, threads=1).detect(image)
        except PedhogError as error:
            assert name in str(error)
            refused += 1
        else:
            assert np.isfinite(found.scores).all()
    assert 100 < refused < 300
