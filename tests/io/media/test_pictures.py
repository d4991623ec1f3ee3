import pickle

import numpy as np
import pytest

from detector.io.media import decoding
from detector.io.media.frames import Picture, Selection
from detector.io.media.video import read_video
from tests.io.media.videos import make_video, numbered


@pytest.mark.parametrize("turn", [0, 90, 180])
def test_luma_and_size_are_those_of_the_upright_pixels(tmp_path, turn):
    pictures = [numbered(number, 50, 70) for number in range(3)]
    path = make_video(tmp_path / "a.mp4", [0, 100, 200], turn=turn, pictures=pictures)
    for _, picture in read_video(path, Selection()):
        assert picture.size == picture.luma.shape[::-1] == picture.rgb.shape[1::-1]
        assert np.corrcoef(picture.luma.ravel(), Picture(picture.rgb).luma.ravel())[0, 1] > 0.99
    assert (pickle.loads(pickle.dumps(picture)).rgb == picture.rgb).all()


def test_only_the_first_frame_is_converted_unasked(tmp_path, monkeypatch):
    converted, convert = [], decoding._Display.pixels
    monkeypatch.setattr(
        decoding._Display, "pixels", lambda *given: converted.append(1) or convert(*given)
    )
    frames = read_video(make_video(tmp_path / "a.mp4"), Selection())
    assert [(p.size, p.luma.shape) for _, p in frames] == [((64, 48), (48, 64))] * 20
    assert len(converted) == 1
