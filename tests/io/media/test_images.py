import random
import re
import warnings

import cv2
import numpy as np
import pytest
from PIL import Image

from detector.base.errors import PedhogError
from detector.io.media.images import image_size, read_image, write_image
from tests.io.media.videos import PHOTO

pytestmark = pytest.mark.filterwarnings("error")

_rows, _columns = np.mgrid[:24, :40]
RGB = np.dstack([_rows * 10, _columns * 6, 250 - _rows * 3 - _columns * 4]).astype(np.uint8)
GREY = RGB[..., 2]
# How a camera stores the upright picture under each EXIF orientation.
STORED = {
    1: RGB,
    2: RGB[:, ::-1],
    3: RGB[::-1, ::-1],
    4: RGB[::-1],
    5: RGB.swapaxes(0, 1),
    6: np.rot90(RGB),
    7: RGB[::-1, ::-1].swapaxes(0, 1),
    8: np.rot90(RGB, -1),
}


def assert_reads_as(path, expected, tolerance=0):
    pixels = read_image(path)
    assert (pixels.dtype, pixels.shape, image_size(path)) == (np.uint8, (24, 40, 3), (40, 24))
    assert np.abs(pixels - np.atleast_3d(expected).astype(int)).mean() <= tolerance


@pytest.mark.parametrize("ending", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", STORED)
def test_every_orientation_comes_out_upright(tmp_path, orientation, ending):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(STORED[orientation]).save(tmp_path / f"a.{ending}", exif=exif)
    assert_reads_as(tmp_path / f"a.{ending}", RGB, 0 if ending in ("png", "tif") else 4)


@pytest.mark.parametrize(
    ("name", "mode", "options", "tolerance"),
    [
        ("a [1] é 人.JPG", "RGB", {"progressive": True}, 3),
        ("a.jpg", "CMYK", {}, 3),
        ("a.png", "RGBA", {}, 0),
        ("a.png", "P", {}, 4),
        ("a.TIFF", "RGB", {"compression": "tiff_lzw"}, 0),
        ("a.bmp", "RGB", {}, 0),
        ("a.webp", "RGB", {"lossless": True}, 0),
        ("a.ppm", "RGB", {}, 0),
        ("really-png.jpg", "RGB", {"format": "PNG"}, 0),
    ],
)
def test_colour_types(tmp_path, name, mode, options, tolerance):
    Image.fromarray(RGB).convert(mode, palette=Image.Palette.ADAPTIVE).save(
        tmp_path / name, **options
    )
    assert_reads_as(tmp_path / name, RGB, tolerance)


@pytest.mark.parametrize("ending", ["png", "tif", "pgm"])
@pytest.mark.parametrize("pixels", [GREY, GREY.astype(np.uint16) * 257], ids=["8-bit", "16-bit"])
def test_grey_types(tmp_path, pixels, ending):
    Image.fromarray(pixels).save(tmp_path / f"a.{ending}")
    assert_reads_as(tmp_path / f"a.{ending}", GREY)


@pytest.mark.parametrize("ending", ["jpg", "png", "tif", "bmp", "webp", "ppm"])
def test_a_truncated_file_is_an_error(tmp_path, ending):
    path = tmp_path / f"a.{ending}"
    write_image(path, RGB)
    path.write_bytes(path.read_bytes()[:-60])
    with pytest.raises(PedhogError, match=f"a.{ending}: cannot read"):
        read_image(path)


@pytest.mark.parametrize("read", [read_image, image_size])
@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.HEIC", b"\0\0\0\x18ftypheic\0\0\0\0mif1heic", "HEIC is not supported"),
        ("a.jpg", b"", "damaged, or is not JPEG"),
        ("a.pgm", b"P5 20000 10001 255 ", "limit of 200,000,000 pixels"),
        ("a.pgm", b"P5 90000 90000 255 ", "limit of 200,000,000 pixels"),
    ],
)
@pytest.mark.parametrize("warning", ["ignore", "error"])
def test_the_cause_is_named(tmp_path, read, name, data, message, warning):
    warnings.simplefilter(warning)
    (tmp_path / name).write_bytes(data)
    with pytest.raises(PedhogError, match=f"{name}: .*{message}"):
        read(tmp_path / name)


def test_an_image_at_the_limit_is_accepted(tmp_path):
    (tmp_path / "a.pgm").write_bytes(b"P5 20000 10000 255 ")
    assert image_size(tmp_path / "a.pgm") == (20000, 10000)


def test_float_pixels_are_refused(tmp_path):
    Image.fromarray(GREY.astype(np.float32) / 255).save(tmp_path / "a.tif")
    with pytest.raises(PedhogError, match="8 or 16 bits"):
        read_image(tmp_path / "a.tif")


def test_an_unknown_ending_is_not_written(tmp_path):
    with pytest.raises(PedhogError, match="cannot write this type"):
        write_image(tmp_path / "a.heic", RGB)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("ending", ["jpg", "png", "webp"])
def test_damaged_files_give_pixels_or_our_own_error(tmp_path, ending):
    path, rng = tmp_path / f"a.{ending}", random.Random(0)
    write_image(path, RGB)
    original = path.read_bytes()
    for _ in range(60):
        data = bytearray(original)
        data[rng.randrange(len(data))] = rng.randrange(256)
        path.write_bytes(data)
        try:
            assert read_image(path).shape == (*image_size(path)[::-1], 3)
        except PedhogError as error:
            assert str(path) in str(error)


def test_avif_under_any_name(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(STORED[6]).save(tmp_path / "a.jpg", "AVIF", exif=exif, speed=10)
    assert_reads_as(tmp_path / "a.jpg", RGB, 4)


@pytest.mark.filterwarnings("ignore:.*EXIF")
@pytest.mark.parametrize("exif", [b"garbage-not-tiff", b"II*\0\x08\0\0\0\x09\0\x12"])
def test_bad_exif_is_passed_over(tmp_path, exif):
    Image.fromarray(RGB).save(tmp_path / "a.jpg", exif=b"Exif\0\0" + exif, dpi=(72, 72))
    assert_reads_as(tmp_path / "a.jpg", RGB, 4)


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_a_jpeg_may_lack_its_last_bytes_but_no_more(tmp_path, options):
    path = tmp_path / "a.jpg"
    Image.fromarray(read_image(PHOTO)[:300, :400]).save(path, **options)
    data, whole = path.read_bytes(), read_image(path)
    for lost in (1, 2, 3, 40):
        path.write_bytes(data[:-lost])
        np.testing.assert_array_equal(read_image(path)[:-32], whole[:-32])
    boundaries = [found.start() for found in re.finditer(b"\xff[\xd0-\xd7\xda]", data)][1:-1]
    for length in (len(data) // 2, len(data) * 4 // 5, *boundaries):
        path.write_bytes(data[:length])
        with pytest.raises(PedhogError, match="cannot read"):
            read_image(path)


@pytest.mark.parametrize("ending", ["png", "tif"])
@pytest.mark.parametrize("bits", [10, 12, 14, 16])
@pytest.mark.parametrize("pixels", [GREY, RGB], ids=["grey", "colour"])
def test_a_sensor_s_bits_give_the_8_bit_picture(tmp_path, pixels, bits, ending):
    deep = np.atleast_3d(pixels)[..., ::-1].astype(np.uint16) << (bits - 8)
    cv2.imwrite(str(tmp_path / f"a.{ending}"), deep)
    assert_reads_as(tmp_path / f"a.{ending}", pixels)


def test_thermal_frames_are_stretched_alike(tmp_path):
    for number in range(12):
        frame = 29000 + 3 * GREY.astype(np.uint16)
        frame[:4, :4] += 40 * number
        Image.fromarray(frame).save(tmp_path / f"ir_{number}.png")
    first, *others = (read_image(tmp_path / f"ir_{number}.png")[4:] for number in range(12))
    assert np.ptp(first) > 100 and np.corrcoef(first[..., 0].ravel(), GREY[4:].ravel())[0, 1] > 0.99
    assert all(np.array_equal(first, other) for other in others)


ALPHA = np.select([_columns < 10, _columns < 20], [0, 128], 255).astype(np.uint8)


def shown(pixels, alpha):
    return 255 - (255 - np.atleast_3d(pixels)) * (alpha[..., None] / 255)


@pytest.mark.parametrize(
    ("ending", "pixels"),
    [("png", RGB), ("tif", RGB), ("webp", RGB), ("png", GREY), ("tif", GREY)],
)
def test_a_transparent_part_is_white_and_turns_with_the_picture(tmp_path, ending, pixels):
    exif = Image.Exif()
    exif[0x0112] = 6
    image = Image.fromarray(np.rot90(np.dstack([pixels, ALPHA])))
    image.save(tmp_path / f"a.{ending}", exif=exif, lossless=True, exact=True)
    assert_reads_as(tmp_path / f"a.{ending}", shown(pixels, ALPHA), 0.5)


def test_alpha_of_16_bits(tmp_path):
    cv2.imwrite(tmp_path / "a.png", np.dstack([RGB[..., ::-1], ALPHA]).astype(np.uint16) * 257)
    assert_reads_as(tmp_path / "a.png", shown(RGB, ALPHA), 0.5)


@pytest.mark.parametrize(("ending", "mode"), [("png", "P"), ("gif", "P"), ("png", "L")])
def test_a_transparent_colour_is_white(tmp_path, ending, mode):
    Image.fromarray(ALPHA).convert(mode).save(tmp_path / f"a.{ending}", transparency=128)
    assert_reads_as(tmp_path / f"a.{ending}", np.where(ALPHA == 128, 255, ALPHA))


def test_a_transparent_grey_of_16_bits_is_white(tmp_path):
    Image.fromarray(ALPHA.astype(np.uint16) * 257).save(tmp_path / "a.png", transparency=128 * 257)
    assert_reads_as(tmp_path / "a.png", np.where(ALPHA == 128, 255, ALPHA))
