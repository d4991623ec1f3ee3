"""The page in a browser, on the demo."""

import re
import tomllib

import pytest

from detector.cli import demo
from detector.counting.report.pictures import jpeg
from detector.counting.site import read_site
from detector.service.messages import Update
from detector.service.store.database import Place
from detector.service.store.store import Observed
from tests.browsing import MARKUP
from tests.io.media.cameras import free_port, wait_until
from tests.service.sites import Served
from tests.service.test_checking import FLOOR, door, film_three  # noqa: F401
from tests.service.test_web import LOCKED, SITE, clock, cross, start  # noqa: F401

ZONES = 'zones.a = "120,50,190,50,190,95,120,95"\nzones.b = "5,5,20,5,20,20"\n'


def test_a_zone_that_is_drawn_on_the_page_is_saved_and_counted(browser, tmp_path):
    from playwright.sync_api import expect

    port, site = free_port(), tmp_path / "pedhog-demo/site.toml"
    elsewhere = f"from detector.cli import demo; demo.SITE = demo.SITE.replace('8750', '{port}')"
    page = browser.new_page(viewport={"width": 390, "height": 850}, has_touch=True)
    troubles, own = [], (address := f"http://127.0.0.1:{port}/", "blob:")
    page.on("pageerror", lambda error: troubles.append(error))
    page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda sent: sent.url.startswith(own) or troubles.append(sent.url))
    expect.set_options(timeout=60_000)
    with Served(tmp_path, port, "demo", "--serve", before=elsewhere) as served:
        served.wait_until_observed()
        page.goto(address)
        expect(page.locator(".summary .state")).to_have_text("counting")
        expect(page.locator(".today dd:visible").last).to_have_text(re.compile(r", [1-9] now"))
        wait_until(lambda: page.evaluate("document.querySelector('.view img').naturalWidth") == 768)
        expect(page.locator("#week .chart")).to_have_count(3)  # a line, a zone and an occupancy

        page.get_by_text("Edit lines and zones").tap()
        page.get_by_text("Add zone").tap()
        box = page.locator(".view").bounding_box()
        for x, y in (0.1, 0.1), (0.9, 0.1), (0.9, 0.9), (0.1, 0.9):
            page.locator(".view").tap(position={"x": x * box["width"], "y": y * box["height"]})
        page.get_by_text("Finish area").tap()
        page.get_by_label("Name of the zone").last.fill(MARKUP)
        page.get_by_role("button", name="Save").tap()
        expect(page.locator(".today dt").last).to_have_text(f"{MARKUP}, today")
        expect(page.locator(".today dd:visible").last).to_have_text(re.compile("^[1-9]"))

        page.get_by_label("People really in square").fill("500")
        page.keyboard.press("Enter")
        expect(page.locator(".occupancy output")).to_have_text(re.compile(r"5\d\d"))
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
    expect(page.locator("#lost")).to_contain_text("pedhog does not answer.")
    expect(page.locator(".today dd").first).to_have_text("unknown")
    expect(page.locator(".occupancy output")).to_have_text("unknown")
    assert not troubles

    corners = tomllib.loads(site.read_text("utf-8"))["cameras"]["street"]["zones"][MARKUP]
    shares = [float(each.removesuffix("%")) for each in corners.split(",")]
    assert shares == pytest.approx([10, 10, 90, 10, 90, 90, 10, 90], abs=1)
    typed = demo.SITE.replace("8750", str(port)).splitlines()
    assert [line for line in site.read_text("utf-8").splitlines() if MARKUP not in line] == typed


@pytest.fixture
def tab(browser, start):  # noqa: F811
    """Opens the editor on a service without workers. `asked` has the questions, all declined."""

    def opened(width):
        page = browser.new_page(viewport={"width": width, "height": 700}, has_touch=width < 600)
        pages.append(page)
        page.on("dialog", lambda dialog: (opened.asked.append(dialog.type), dialog.dismiss()))
        page.goto(f"http://127.0.0.1:{opened.service.port}/")
        page.get_by_text("Edit lines and zones").click()
        return page

    opened.service, opened.asked, pages = start(SITE.replace("zones.", ZONES + "zones.")), [], []
    yield opened
    for page in pages:
        page.close()


def draw(page, button, *shares):
    page.get_by_text(button).click()
    box = page.locator(".view").bounding_box()
    for x, y in shares:
        page.locator(".view").click(position={"x": x * box["width"], "y": y * box["height"]})


def save(page):
    page.get_by_role("button", name="Save").click()
    page.wait_for_selector(".edit:visible, .refusal:visible")


def test_two_tabs_keep_each_others_shapes(tab):
    first, second = tab(1200), tab(390)
    for page, y in (first, 0.1), (second, 0.9):
        draw(page, "Add line", (0.1, y), (0.9, y))
        save(page)
    assert "'line1' was given elsewhere" in second.inner_text(".refusal")
    second.get_by_label("Name of the line").last.fill("back")
    second.get_by_label("Name of the line").first.fill("front")
    save(second)
    site = read_site(tab.service.path)
    assert list(site.cameras["door"].lines) == ["front", "line1", "back"]
    assert (site.occupancy["shop"].lines, tab.asked) == (["door.front"], [])


@pytest.mark.parametrize("width", [1200, 390])
def test_the_editor_drops_no_work_unasked(tab, width):
    page = tab(width)
    assert page.evaluate("document.activeElement.matches('.view')")
    page.get_by_text("Remove").nth(1).dblclick()
    assert page.locator(".shapes li").count() == 3
    assert page.evaluate(
        "document.activeElement.matches('.shapes li:nth-child(2), li:nth-child(2) *')"
    )
    draw(page, "Add zone", (0.1, 0.1), (0.5, 0.1))
    for button in "Save", "Add line", "Cancel":
        page.get_by_role("button", name=button).click()
    with page.expect_event("dialog"):
        page.evaluate("setTimeout(() => location.reload())")
    assert tab.asked == ["confirm"] * 3 + ["beforeunload"]
    assert page.locator(".shapes li").count() == 4
    assert len(read_site(tab.service.path).cameras["door"].zones) == 3


def test_a_whole_zone_follows_a_finger(tab):
    page = tab(390)
    before = page.locator(".zones .grip").last.bounding_box()
    x, y = before["x"] + before["width"] / 2, before["y"] + before["height"] / 2
    touch = page.context.new_cdp_session(page)
    for kind, step in [("touchStart", 0), *(("touchMove", n) for n in range(10, 70, 10))]:
        points = [{"x": x - step, "y": y - step}]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    after = page.locator(".zones .grip").last.bounding_box()
    assert [before[axis] - after[axis] for axis in "xy"] == pytest.approx([60, 60], abs=1)


@pytest.fixture
def phone(browser):
    page = browser.new_page(viewport={"width": 390, "height": 700}, has_touch=True)
    yield page
    page.close()


def test_the_first_screen_has_every_state_and_no_figure_of_a_lost_camera(phone, start, clock):  # noqa: F811
    service = start(SITE + '[cameras.yard]\nsource = "rtsp://127.0.0.1:1/yard"\n')
    cross(service, clock, "in", "in")
    service.state.add([Update("door", trouble="it is refused"), Update("yard", size=(200, 100))])
    phone.goto(f"http://127.0.0.1:{service.port}/")
    assert phone.locator(".summary .state").all_inner_texts() == ["not counting", "needs a line"]
    figures = ["unknown", "2 in, 0 out while it counted", "unknown"]
    assert phone.locator(".today dd:visible").all_inner_texts() == figures
    assert phone.inner_text(".trouble").startswith("It is refused, since")
    cards = phone.locator(".cards").bounding_box()
    assert cards["y"] + cards["height"] < min(700, phone.locator(".view").first.bounding_box()["y"])
    phone.get_by_role("button", name="Draw a line").tap()
    assert phone.locator(".view").last.evaluate("view => view.matches('.drawing')")


def test_the_owner_counts_a_checks_footage_across_a_reload(phone, door):  # noqa: F811
    film_three(door)
    phone.goto(f"http://127.0.0.1:{door.service.port}/")
    phone.get_by_text("Stop and count").tap()
    phone.wait_for_selector(".play:focus")
    assert phone.evaluate("Math.sin(counting.player.angle)") == 1  # in is downwards
    phone.evaluate("counting.player.play(2.5, 2.8)")
    phone.locator(".taps .in").tap()
    phone.keyboard.type("ou")
    phone.reload()
    phone.get_by_role("button", name="Count").tap()
    phone.wait_for_selector(".play:focus")
    assert phone.locator(".taps output").all_inner_texts() == ["1", "0"]
    phone.evaluate("counting.player.play(99)")
    phone.get_by_text("See the result").tap()
    assert phone.inner_text(".result li span").endswith("Out, which only pedhog counted")
    phone.get_by_text("My mistake").tap()
    phone.locator(".accuracy", has_text="100% right of 2").wait_for()
    phone.get_by_text("Done, delete").tap()
    phone.wait_for_selector("#check", state="hidden")
    assert ("100% right of 2" in phone.inner_text(".today"), door.check) == (True, None)


def test_the_card_asks_its_questions_and_remembers_a_doubt(phone, start, clock):  # noqa: F811
    state, now = (service := start()).state, clock.monotonic()
    doubtful = Observed((Place("door", "line", "entrance"),), now - 9, now, "it is foggy")
    state.add([Update("door", [doubtful, clock.crossing("in")], answers=["yes", "no"])])
    phone.route("**/door?of=question", lambda route: route.fulfill(body=jpeg(FLOOR)))
    phone.goto(f"http://127.0.0.1:{service.port}/")
    assert "Part of today was in doubt" in phone.inner_text(".today")
    steps = ("No", "no", ["again"]), ("Take that back", "again", ["lines"])
    for button, answer, then in (*steps, ("They are right", "lines", [])):
        with phone.expect_response("**/api/answer/door") as got:
            phone.get_by_role("button", name=button, exact=True).tap()
        assert (got.value.ok, got.value.request.post_data_json) == (True, {"answer": answer})
        state.add([Update("door", answers=then)])
    phone.locator(".summary .state", has_text="counting").wait_for()
    assert phone.locator(".summary .note:visible").count() == 0


def test_the_week_goes_on_after_a_tap_on_a_bar(phone, start):  # noqa: F811
    service = start()
    phone.goto(f"http://127.0.0.1:{service.port}/")
    phone.locator(".bars").first.locator("[data-text]").last.tap()
    assert " so far" in phone.inner_text("#week output")
    later = service.ask("/api/week").text.replace(" so far", " later")
    phone.route("**/api/week", lambda route: route.fulfill(body=later))
    phone.evaluate("showWeek()")
    assert " later" in phone.inner_text("#week output")
    assert phone.evaluate("document.activeElement.matches('.bars')")


def test_a_changed_password_brings_a_sentence_and_one_prompt(phone, start):  # noqa: F811
    service, prompts, password = start(LOCKED), [], "hünter2"
    browser = phone.context.new_cdp_session(phone)

    def answer(prompt):
        prompts.append(prompt)
        login = {"response": "ProvideCredentials", "username": "", "password": password}
        given = {"authChallengeResponse": login if password else {"response": "CancelAuth"}}
        browser.send("Fetch.continueWithAuth", {"requestId": prompt["requestId"], **given})

    browser.on("Fetch.authRequired", answer)
    browser.on(
        "Fetch.requestPaused",
        lambda sent: browser.send("Fetch.continueRequest", {"requestId": sent["requestId"]}),
    )
    browser.send("Fetch.enable", {"handleAuthRequests": True})
    phone.goto(f"http://127.0.0.1:{service.port}/")
    service.app._password, password = "another", None
    phone.get_by_text("The password has changed.").first.wait_for()
    phone.wait_for_timeout(1500)
    assert len(prompts) == 2
    password = "another"
    phone.get_by_text("Give the password").tap()
    phone.wait_for_selector("#lost", state="hidden")
    assert len(prompts) == 3
