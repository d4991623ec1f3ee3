"""The tracking report, in a real browser."""

import json
import shlex
import tomllib
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

import pytest

import detector
from detector.base.shapes import Shapes
from detector.counting.counter import SourceCounter
from detector.counting.events import Event
from detector.counting.report.page import ReportFile
from detector.io.media.frames import Gap
from detector.io.pipeline.outputs import End
from detector.io.records.record import Failure
from tests.browsing import MARKUP, overprinted
from tests.counting.report.test_overview import passers_by
from tests.tracking.scenes import make_crossing, record

WIDTHS = pytest.mark.parametrize("width", [1200, 390])


def save_tracks(*sources):
    """In each source, one person walks to the right and one to the left."""
    walks = [{1: (100 + 20 * n, 200), 2: (500 - 20 * n, 300)} for n in range(20)]
    records = [record(n, feet, source=name) for name in sources for n, feet in enumerate(walks)]
    Path("t.jsonl").write_text("".join(json.dumps(each.to_json()) + "\n" for each in records))


def press(page, x, y, size=(640, 480), view=".view"):
    box = page.locator(view).bounding_box()
    position = {"x": x * box["width"] / size[0], "y": y * box["height"] / size[1]}
    (page.tap if page.viewport_size["width"] < 600 else page.click)(view, position=position)


def test_a_video_s_page_has_pictures_unless_they_are_refused(pedhog, visit):
    make_crossing(Path("<b>&.mp4"))
    shapes = "--line", f"{MARKUP}=100,0,100,160", "--zone", f"{MARKUP}=60,0,140,0,140,160,60,160"
    tracked = pedhog(
        "track", "<b>&.mp4", "gone.mp4", *shapes, "--out", "t.jsonl", "--report", "r.html"
    )
    assert tracked.status == 1
    for width in 1200, 390:
        page = visit("r.html", width)
        assert page.inner_text("h1") == "<b>&.mp4"
        assert "An input failed: gone.mp4" in page.inner_text(".note")
        assert f"{MARKUP}\n1 in, 1 out" in page.inner_text("dl")
        assert page.locator(".marks bdi:visible").all_inner_texts() == [MARKUP, "in", MARKUP]
        assert not overprinted(page, ".marks bdi:visible")
        assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
        assert page.locator(".people img").count() == 2
        page.press(".strip", "End")
        assert page.inner_text(".strip + output").endswith("went in")
    page.uncheck("[data-layer=heat]")
    assert page.locator(".heat").is_hidden()

    assert pedhog("count", "t.jsonl", *shapes, "--report", "again.html").status == 0
    assert "The pictures are from <b>&.mp4." in visit("again.html").inner_text("section")
    assert pedhog("count", "t.jsonl", *shapes, "--report", "r.html", "--no-pictures").status == 0
    assert "image/jpeg" not in Path("r.html").read_text("utf-8")
    page = visit("r.html")
    assert "made without pictures" in page.inner_text("section")
    assert page.locator(".paths polyline").count() == 2


@WIDTHS
def test_what_is_drawn_counts_at_its_own_camera(pedhog, visit, width):
    save_tracks("front", "back/it's here.mp4")
    assert pedhog("count", "t.jsonl", "--report", "r.html").status == 0
    page, part = visit("r.html", width), "#source2"

    def draw(*points):
        for point in points:
            press(page, *point, view=f"{part} .view")

    draw((300, 100), (300, 400))
    page.click(f"{part} [data-add=lines]")
    draw((350, 250), (350, 100))
    page.fill(f"{part} .shapes input", MARKUP)
    page.click(f"{part} [data-add=zones]")
    draw((150, 150), (250, 150), (150, 350), (250, 350), (250, 350))
    assert "sides of “zone1” cross" in page.inner_text(f"{part} .refusal")
    assert page.locator(f"{part} .option").is_hidden()
    page.click(f"{part} .shapes .zones button")
    page.click(f"{part} [data-add=zones]")
    draw((150, 150), (250, 150), (250, 350), (150, 350), (150, 150))

    options = shlex.split(page.inner_text(f"{part} .option"))
    [counted] = json.loads(pedhog("count", "t.jsonl", *options, "--json").out)["sources"]
    assert counted["source"] == "back/it's here.mp4" and counted["zones"]["zone1"]["visits"] == 2
    assert counted["lines"] == {MARKUP: {"in": 1, "out": 1}, "line2": {"in": 1, "out": 0}}
    Path("site.toml").write_text(page.inner_text(f"{part} .site"), "utf-8")
    by_site = pedhog("count", "t.jsonl", "--site", "site.toml", "--json")
    assert json.loads(by_site.out)["sources"] == [counted]


def test_the_keyboard_places_points_and_chooses_a_person(pedhog, visit):
    save_tracks("door.mp4")
    assert pedhog("count", "t.jsonl", "--report", "r.html").status == 0
    page = visit("r.html")
    box = page.locator(".view").bounding_box()
    page.mouse.click(box["x"] + box["width"] + 20, box["y"] + 50)
    assert not page.locator(".marks button").count()

    page.focus("[data-add=lines]")
    for key in "Enter", "Enter", "Shift+ArrowDown", "ArrowLeft", "Enter":
        page.keyboard.press(key)
    assert page.inner_text(".option") == "--line line1=320,240,314,288"
    page.fill(".shapes input", " ")
    assert "needs a name" in page.inner_text(".refusal")

    page.focus(".people input")
    for _ in range(2):
        page.keyboard.press("ArrowRight")
    start, end = (page.locator(f".chosen .{mark}").bounding_box() for mark in ("start", "end"))
    assert start["x"] - end["x"] == pytest.approx(380 / 640 * box["width"], abs=10)
    assert page.evaluate("getComputedStyle(document.querySelector('.paths')).opacity") == "0.15"


@WIDTHS
def test_a_live_page_shows_gaps_busiest_times_and_troubles(tmp_path, visit, width):
    start = datetime.fromisoformat("2025-03-10T09:50:00+05:30")
    counter = SourceCounter("cam", Shapes.parse("door=320,0,320,480", ()))
    counter.remarks.append("Much of what moves gets no box.")
    report, items = ReportFile(tmp_path / "r.html", interval=60, live=True), []
    for second in [*range(0, 1220, 2), *range(1320, 2400, 2)]:
        if second == 1320:
            lost = "cam", "timeout", 1218, start + timedelta(seconds=1218)
            items += counter.gap(Gap(*lost)) + counter.gap(
                Gap(*lost, 1320, start + timedelta(seconds=1320))
            )
        crowd = 3 if second // 60 == 12 else 1
        feet = {10 * (second // 60) + n: (20 + second % 60 * 10, 200 + n) for n in range(crowd)}
        items += counter.add(
            record(10 * second, feet, start + timedelta(seconds=second), source="cam")
        )
    never_seen = Event("attic", None, 0, start, "gap", reason="no route")
    for item in [
        *items,
        Failure("other", "other: refused"),
        never_seen,
        *counter.finish(),
        End(True),
    ]:
        report.write(item)

    page = visit(tmp_path / "r.html", width)
    notes = " ".join(page.locator(".note").all_inner_texts())
    assert all(
        words in notes
        for words in ("was interrupted", "other: refused", "gets no box", "attic: no route")
    )
    assert " ".join(page.inner_text(".busiest tr:has-text('door')").split()) == (
        "door Mon 10 Mar, 10:02 to 10:03 3 crossings Mon 10 Mar, 10:00 to 11:00 30 crossings"
    )
    in_view = page.locator(".bars").first.locator("div")
    texts = in_view.evaluate_all("bars => bars.map(bar => bar.dataset.text.slice(12))")
    assert len(texts) == 40 and texts[12] == "10:02 to 10:03: 3 at once"
    assert texts[20:22] == [
        "10:10 to 10:11: 1 at once (30% observed)",
        "10:11 to 10:12: not observed",
    ]
    assert page.locator(".bars").first.locator(".mostly").count() == 2
    assert not overprinted(page, ".bars span:visible") and not overprinted(
        page, ".rows :is(th, td)"
    )


def test_doubt_in_saved_tracks_is_told_and_hatched(pedhog, visit):
    records = [replace(record(n, {}), doubt="fogged" if 20 <= n < 50 else None) for n in range(80)]
    Path("t.jsonl").write_text("".join(json.dumps(each.to_json()) + "\n" for each in records))
    assert pedhog("count", "t.jsonl", "--report", "r.html").status == 0
    page = visit("r.html")
    assert "fogged" in page.inner_text(".note") and "Doubtful\n3 s" in page.inner_text("dl")
    hatched = page.locator(".bars").first.locator(".doubtful")
    assert hatched.evaluate_all("bars => bars.map(bar => bar.dataset.text)") == [
        f"0:0{n} to 0:0{n + 1}: 0 at once (100% doubtful)" for n in (2, 3, 4)
    ]


def test_the_offered_texts_give_the_same_counts_and_can_be_copied_by_key(pedhog, visit):
    make_crossing(Path("a b.mp4"))
    detector.load_model().save("it's $mine.npz")
    options = ["--model", "it's $mine.npz", "--anchor", "centre", "--min-stay", "0.5"]
    options += ["--every", "2", "--threshold", "-0.1", "--frame-aspect", "3:2", "--online"]
    options += ["--line", "d=100.5,0,100.5,110", "--zone", "z=90,0,110,0,110,110,90,110"]

    def counts(*arguments):
        [source] = json.loads(pedhog(*arguments, "--json").out)["sources"]
        return [source[key] for key in ("frames", "people", "lines", "zones")]

    first = counts("track", "a b.mp4", *options, "--out", "t.jsonl", "--report", "r.html")
    assert first[2] == {"d": {"in": 1, "out": 1}}
    page = visit("r.html", 390)
    page.click(".edit")
    offered = shlex.split(page.inner_text(".track"))
    assert sorted(offered) == sorted(options)
    assert counts("count", "t.jsonl", *shlex.split(page.inner_text(".option"))) == first

    page.focus(".shapes li:last-child button")
    for key in "Tab", "Tab", "Tab", "Enter":
        page.keyboard.press(key)
    page.focus(".shapes input")
    page.evaluate("addEventListener('paste', e => window.pasted = e.clipboardData.getData('text'))")
    page.keyboard.press("Control+V")
    Path("site.toml").write_text(page.evaluate("pasted"), "utf-8")
    assert counts("track", "--site", "site.toml") == first


def test_a_site_s_text_holds_no_secret_and_no_model_that_is_yet_to_be_learned(
    pedhog, visit, monkeypatch
):
    save_tracks("door")
    monkeypatch.setenv("KEY", "swordfish")
    Path("site.toml").write_text(
        '[cameras.door]\nsource = "rtsp://me:hunter22@cam.invalid/${KEY}"\nrotate = 90\n'
        'learn = "motion"\nmin_stay = 2\nlines.d = "300,0,300,480"'
    )
    assert pedhog("count", "t.jsonl", "--site", "site.toml", "--report", "r.html").status == 0
    assert not any(word in Path("r.html").read_text("utf-8") for word in ("hunter22", "swordfish"))
    page = visit("r.html")
    page.click(".edit")
    assert page.inner_text(".track") == "--line d=300,0,300,480 --rotate 90 --from-motion"
    assert tomllib.loads(page.inner_text(".site"))["cameras"]["door"] == {
        "source": "rtsp://***@cam.invalid/${KEY}",
        "rotate": 90,
        "min_stay": 2,
        "from_motion": True,
        "lines": {"d": "300,0,300,480"},
    }


@WIDTHS
@pytest.mark.parametrize("is_turned", [False, True])
def test_a_strip_gives_the_time_of_a_miss_and_shows_who_only_touched_the_line(
    tmp_path, visit, width, is_turned
):
    line = "door=0,320,400,320" if is_turned else "door=320,400,320,0"
    counter = SourceCounter("door.mp4", Shapes.parse(line, (), "600,400,640,400,640,480"))
    report = ReportFile(tmp_path / "r.html")
    for found, picture in passers_by(is_turned):
        if found.frame >= 120:  # the third track turns back just beyond the line
            x = 325 - 8 * abs(found.frame - 140)
            found = record(found.frame, {2: (300, x) if is_turned else (x, 300)})
        for item in counter.add(found, picture):
            report.write(item)
    for item in *counter.finish(), End(False):
        report.write(item)

    page = visit(tmp_path / "r.html", width)
    assert all(word in page.inner_text("section") for word in ("lingers", "ignored", "overlap"))
    assert page.locator(".strip .mark").count() == 1
    missed = page.locator(".run").nth(1).locator("img").first
    missed.scroll_into_view_if_needed()
    box = missed.bounding_box()
    press_at = page.touchscreen.tap if width < 600 else page.mouse.move
    press_at(box["x"] + 0.7 * box["width"], box["y"] + 0.7 * box["height"])
    assert page.inner_text(".strip + output") == "0:08"
    page.press(".strip", "Shift+ArrowLeft")
    assert page.inner_text(".strip + output") == "0:07"
    page.press(".strip", "ArrowRight")
    assert page.inner_text(".strip + output").startswith("0:14: id 2 was on the line, but")


def test_a_strip_says_when_someone_who_lingered_was_counted(tmp_path):
    counter = SourceCounter("door.mp4", Shapes.parse("door=320,400,320,0", ()))
    report, picture = ReportFile(tmp_path / "r.html"), next(passers_by())[1]
    for frame, x in enumerate([280, 300, *[322] * 50, 340, 360]):
        for item in counter.add(record(frame, {1: (x, 200)}), picture):
            report.write(item)
    for item in *counter.finish(), End(False):
        report.write(item)
    said = "0:00: id 1 went in, but lingered and was counted at 0:05"
    assert said in (tmp_path / "r.html").read_text("utf-8")
