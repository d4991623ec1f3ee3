import pytest

from detector.base.errors import PedhogError
from detector.base.files.folders import find_images


def make(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return [root / name for name in names]


def test_images_come_in_order_without_junk(tmp_path):
    root = tmp_path / ".photos [1]"
    images = make(root, "a/z.PNG", "a.jpg", "b.heic", "dir.jpg/é 人.webp")
    make(root, ".DS_Store", "._a.jpg", "Thumbs.db", "a.txt", ".git/a.png", "__MACOSX/a.jpg")
    assert list(find_images(root)) == images


def test_links_are_followed_but_not_round_a_loop(tmp_path):
    make(tmp_path, "photos/a/1.jpg", "elsewhere/2.jpg", "beside.jpg")
    root = tmp_path / "photos"
    links = {"a/back": "..", "up": "..", "self": "self", "b": "../elsewhere", "gone.jpg": "nowhere"}
    for name, target in links.items():
        (root / name).symlink_to(target)
    assert list(find_images(root)) == [root / "a/1.jpg", root / "b/2.jpg", root / "gone.jpg"]


def test_a_subfolder_is_read_only_when_its_turn_comes(tmp_path):
    first, _ = make(tmp_path, "a/1.jpg", "b/notes.txt")
    images = find_images(tmp_path)
    assert next(images) == first
    late = make(tmp_path, "b/2.jpg")
    assert list(images) == late


@pytest.mark.parametrize(
    ("name", "message"), [("gone", "No such"), ("empty", "no images"), ("empty/a.txt", "Not a dir")]
)
def test_a_folder_without_images_is_named(tmp_path, name, message):
    make(tmp_path, "empty/a.txt")
    with pytest.raises(PedhogError, match=f"{name}: .*{message}"):
        list(find_images(tmp_path / name))
