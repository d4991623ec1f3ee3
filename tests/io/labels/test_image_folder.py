import pytest
from PIL import Image

from detector.base.errors import OptionError, PedhogError
from detector.io.labels.reading import read_labels

BOX = 'xtl="1" ytl="2" xbr="11" ybr="22"'
LABELS = {
    "images.xml": f'<annotations><image name="1.png"><box label="a" {BOX}/></image></annotations>',
    "video.xml": f'<annotations><track label="a"><box frame="0" {BOX}/></track></annotations>',
    "table.csv": "filename,xmin,ymin,xmax,ymax\n1.png,1,2,11,22\n",
    "gt.txt": "1,1,2,3,10,20,1,1,1\n",
}


def make(root, name, *folders):
    (labels := root / "a/b/set" / name).parent.mkdir(parents=True)
    labels.write_text(LABELS[name])
    for folder in folders:
        (root / folder).mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (40, 30)).save(root / folder / "1.png")
    return labels


@pytest.mark.parametrize("name", LABELS)
def test_the_named_folder_wins_over_the_usual_ones(tmp_path, name):
    labels = make(tmp_path, name, "far", "a/b/set/images", "a/b/set/img1")
    (image,) = read_labels(labels, images=tmp_path / "far").images
    assert (image.path, image.boxes.tolist()) == (tmp_path / "far/1.png", [[1, 2, 11, 22]])
    (tmp_path / "far/1.png").unlink()
    with pytest.raises(PedhogError, match=r"none is in .*far"):
        read_labels(labels, images=tmp_path / "far")


def test_one_folder_below_images_is_found_and_two_need_a_choice(tmp_path):
    labels = make(tmp_path / "1", "images.xml", "a/b/set/images/raw")
    assert read_labels(labels).images[0].path.parent.name == "raw"
    labels = make(tmp_path / "2", "images.xml", "a/b/set/images/raw", "a/b/set/images/drawn")
    with pytest.raises(PedhogError, match="name their folder with --images"):
        read_labels(labels)


def test_a_folder_that_cannot_be_used_is_refused(tmp_path):
    (tmp_path / "1.txt").write_text("0 0.5 0.5 0.2 0.2")
    with pytest.raises(PedhogError, match="typo: no such folder"):
        read_labels(tmp_path, images="typo")
    with pytest.raises(OptionError, match="does not go with YOLO"):
        read_labels(tmp_path, images=tmp_path)
