"""One small scene, written as each labelling tool would write it."""

import json

from PIL import Image

WIDTH, HEIGHT = 100, 80
PERSON = [10, 20, 30, 60]
AT_THE_EDGE = [90, 10, 110, 70]
IGNORED = [50, 5, 60, 25]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="")
    return path


def photos(folder, *names):
    folder.mkdir(parents=True, exist_ok=True)
    for name in names or ("000001.jpg", "000002.jpg"):
        Image.new("RGB", (WIDTH, HEIGHT), "grey").save(folder / name)


def coco_document():
    return {
        "images": [
            {"id": 7, "file_name": "000001.jpg", "width": WIDTH, "height": HEIGHT},
            {"id": 3, "file_name": "000002.jpg", "width": WIDTH, "height": HEIGHT},
        ],
        "categories": [{"id": 0, "name": "dummy"}, {"id": 1, "name": "person"}],
        "annotations": [
            {"image_id": 7, "category_id": 1, "bbox": [10, 20, 20, 40], "iscrowd": 0},
            {"image_id": 7, "category_id": 1, "bbox": [90, 10, 20, 60]},
            {"image_id": 7, "category_id": 1, "bbox": [50, 5, 10, 20], "iscrowd": 1},
        ],
    }


def coco(root, document=None, name="labels.json"):
    photos(root / "images")
    return write(root / name, json.dumps(document or coco_document(), indent=1))


def voc_text(name, *objects):
    return (
        f"<annotation>\n<filename>{name}</filename><path>C:\\old\\{name}</path>\n"
        f"<size><width>{WIDTH}</width><height>{HEIGHT}</height></size>\n"
        + "".join(
            f"<object><name>person</name><difficult>{int(box is IGNORED)}</difficult>\n<bndbox>"
            f"<xmin>{box[0] + 1}</xmin><ymin>{box[1] + 1}</ymin>"
            f"<xmax>{box[2]}</xmax><ymax>{box[3]}.0</ymax></bndbox></object>\n"
            for box in objects
        )
        + "</annotation>\n"
    )


def voc(root):
    photos(root / "JPEGImages")
    write(root / "Annotations/000002.xml", voc_text("000002.jpg"))
    text = voc_text("000001.jpg", PERSON, AT_THE_EDGE, IGNORED)
    return write(root / "Annotations/000001.xml", text)


def imglab(root):
    photos(root)
    return write(
        root / "faces.xml",
        "<?xml version='1.0'?>\n<dataset><images>\n<image file='/old/machine/000001.jpg'>\n"
        "<box top='20' left='10' width='20' height='40'><label>person</label></box>\n"
        "<box top='10' left='90' width='20' height='60'><label>Person</label></box>\n"
        "<box top='5' left='50' width='10' height='20' ignore='1'/>\n"
        "</image>\n<image file='000002.jpg'/>\n</images></dataset>\n",
    )


def pascal(root):
    def text(name, *boxes):
        return (
            f'# PASCAL Annotation Version 1.00\nImage filename : "Old/PNGImages/{name}"\n'
            f"Image size (X x Y x C) : {WIDTH} x {HEIGHT} x 3\n"
            f"Objects with ground truth : {len(boxes)} {{ }}\n"
        ) + "".join(
            f'Bounding box for object {n} "PASperson{pose}" (Xmin, Ymin) - (Xmax, Ymax) : '
            f"({box[0] + 1}, {box[1] + 1}) - ({box[2]}, {box[3]})\n"
            for n, box, pose in zip((1, 2, 3), boxes, ("Walking", "Standing", ""), strict=False)
        )

    photos(root / "PNGImages")
    write(root / "added-object-list.txt", "# image name (\\t) object index\n000001.jpg\t3\n")
    write(root / "Annotation/000002.txt", text("000002.jpg"))
    return write(root / "Annotation/000001.txt", text("000001.jpg", PERSON, AT_THE_EDGE, IGNORED))


def mot(root):
    photos(root / "img1")
    info = f"[Sequence]\nimDir=img1\nseqLength=2\nimWidth={WIDTH}\nimHeight={HEIGHT}\n"
    write(root / "seqinfo.ini", info)
    return write(
        root / "gt/gt.txt",
        "1,1,11,21,20,40,1,1,1.0\n1,2,91,11,20,60,1,1,0.5\n"
        "1,3,51,6,10,20,0,7,1.0\n2,4,1,1,50,50,0,3,1.0\n",
    )


def yolo(root):
    photos(root / "images")
    write(root / "classes.txt", "person\ncar\n")
    return write(root / "labels/000001.txt", "0 0.2 0.5 0.2 0.5\n0 1.0 0.5 0.2 0.75\n")


def yolo_yaml(root):
    yolo(root)
    (root / "classes.txt").unlink()
    return write(root / "set.yaml", "path: /old/set\ntrain: images\nval: images\nnames: [person]\n")


EXPORTS = [coco, voc, imglab, pascal, mot, yolo, yolo_yaml]
"""Each writes the scene into a folder, and returns its main label file."""
