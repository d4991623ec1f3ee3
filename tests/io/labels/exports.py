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


def cvat_box(box, more=""):
    edges = 'xtl="{}" ytl="{}" xbr="{}" ybr="{}"'.format(*box)
    flag = f'<attribute name="ignore">{str(box is IGNORED).lower()}</attribute>'
    return f"<box {edges} {more}>{flag}</box>\n"


def cvat(root):
    photos(root / "images")
    boxes = "".join(cvat_box(box, 'label="person"') for box in (PERSON, AT_THE_EDGE, IGNORED))
    size = f'width="{WIDTH}" height="{HEIGHT}"'
    return write(
        root / "annotations.xml",
        f'<annotations><version>1.1</version>\n<image id="0" name="000001.jpg" {size}>\n{boxes}'
        f'<tag label="day"/></image>\n<image id="1" name="000002.jpg" {size}/></annotations>\n',
    )


def labelme(root):
    def shape(label, box):  # dragged from the lower right
        return {"label": label, "points": [box[2:], box[:2]], "shape_type": "rectangle"}

    photos(root)
    shapes = [shape("person", PERSON), shape("person", AT_THE_EDGE), shape("__ignore__", IGNORED)]
    write(root / "000002.json", json.dumps({"shapes": [], "imagePath": "000002.jpg"}))
    document = {"version": "5.5.0", "shapes": shapes, "imagePath": "..\\old\\000001.jpg"}
    return write(root / "000001.json", json.dumps(document, indent=1))


def label_studio_result(box, **more):
    x0, y0, x1, y1 = box
    value = {"x": x0, "y": y0 * 1.25, "width": x1 - x0, "height": (y1 - y0) * 1.25, "rotation": 0}
    size = {"original_width": WIDTH, "original_height": HEIGHT}
    return size | {"value": value | {"rectanglelabels": ["person"]} | more}


def label_studio(root):
    photos(root / "images")
    tasks = [
        {
            "annotations": [{"result": [label_studio_result(box) for box in boxes]}],
            "data": {"image": f"/data/upload/3/0a1b2c3{n}-00000{n}.jpg"},
        }
        for n, boxes in ((1, [PERSON, AT_THE_EDGE]), (2, []))
    ]
    return write(root / "project-3.json", json.dumps(tasks, indent=1))


def kitti_row(label, box):
    return f"{label} 0.00 0 -0.20 {' '.join(map(str, box))} 1.89 0.48 1.20 1.84 1.47 8.41 0.01\n"


def kitti(root):
    photos(root / "image_2")
    write(root / "label_2/000002.txt", "")
    rows = ("person", PERSON), ("person", AT_THE_EDGE), ("DontCare", IGNORED)
    return write(root / "label_2/000001.txt", "".join(kitti_row(*row) for row in rows))


def tensorflow_csv(root):
    photos(root / "images")
    return write(
        root / "data/labels.csv",
        "filename,width,height,class,xmin,ymin,xmax,ymax\n000001.jpg,100,80,person,10,20,30,60\n"
        "000002.jpg,100,80,,,,,\n000001.jpg,100,80,person,90,10,110,70\n",
    )


def opencv_info(root):
    photos(root / "img")
    write(root / "bg.txt", "img/000002.jpg\n")
    return write(root / "info.dat", "img/000001.jpg 2 10 20 20 40  90 10 20 60\nimg/000002.jpg 0\n")


def darknet(root):
    photos(root / "obj")
    write(root / "names.list", "person\n")
    for split in ("a", "b"):
        write(root / f"{split}.txt", "data/obj/000001.jpg\ndata/obj/000002.jpg\n")
    write(root / "obj/000001.txt", "0 0.2 0.5 0.2 0.5\n0 1.0 0.5 0.2 0.75\n")
    text = "classes = 1\ntrain = data/a.txt\nvalid = /old/b.txt\nnames = data/names.list\n"
    return write(root / "obj.data", text)


WITH_IGNORED = [coco, voc, imglab, pascal, mot, cvat, labelme, kitti]
EXPORTS = [*WITH_IGNORED, yolo, yolo_yaml, darknet, label_studio, tensorflow_csv, opencv_info]
"""Each writes the scene into a folder, and returns its main label file."""
