import numpy as np

from detector.base.boxes import Detections
from detector.pictures.overlay import BOX_COLOUR, draw_detections


def test_the_outline_lies_on_the_box_and_the_original_stays():
    pixels = np.zeros((200, 300, 3), np.uint8)
    drawn = draw_detections(pixels, Detections(np.array([[50.0, 40, 90, 140]]), np.array([1.5])))
    assert (drawn[40:141, [50, 90]] == BOX_COLOUR).all()
    assert (drawn[140, 50:91] == BOX_COLOUR).all()
    assert drawn[26:40, 50:70].any()
    assert not drawn[45:135, 55:85].any()
    assert not drawn[141:].any()
    assert not pixels.any()


def test_a_box_may_fill_a_tiny_image():
    found = Detections(np.array([[0.0, 0, 1, 1]]), np.array([-0.5]))
    assert draw_detections(np.zeros((1, 1, 3), np.uint8), found).tolist() == [[list(BOX_COLOUR)]]
