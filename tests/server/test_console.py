"""The console in Chromium. Set NIRVIS_SCREENSHOTS to a folder to keep a picture of each state."""

import io
import os
import re
import shutil
import time
from itertools import combinations

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from support import entry

from benchmarks import servers
from benchmarks.clips import write
from benchmarks.faces import pixels_of
from nirvis import Gallery

QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
WIDTHS = {"desktop": 1200, "phone": 360}
KEEP_STREAMS = """
const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
window.streams = [];
navigator.mediaDevices.getUserMedia = async (wish) => {
  if (window.refusal) throw new DOMException("no", window.refusal);
  streams.push(await open(wish));
  return streams.at(-1);
};"""
expect.set_options(timeout=20_000)


@pytest.fixture
def browse():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    problems = []
    with sync_playwright() as playwright:

        def browse(link, screen=None, camera=None):
            fakes = ["--use-fake-device-for-media-stream=device-count=2"]
            fakes += ["--use-fake-ui-for-media-stream"]
            fakes += [f"--use-file-for-fake-video-capture={camera}"] if camera else []
            page = playwright.chromium.launch(
                executable_path=chromium, args=QUIET + fakes
            ).new_page()
            own, token = (link[: link.rindex("/")], "blob:", "data:"), link.partition("#token=")[2]

            def check(request):
                address = request.url.partition("#")[0]
                if not address.startswith(own) or (token and token in address):
                    problems.append(address)

            page.on("pageerror", lambda error: problems.append(error))
            page.on("request", check)
            page.add_init_script(KEEP_STREAMS)
            page.goto(link)
            if screen:
                go(page, screen)
            return page

        yield browse
    assert not problems


def go(page, screen):
    page.get_by_role("link", name=screen).press("Enter")


def press(where, name):
    where.get_by_role("button", name=name).first.press("Enter")


def snap(page, state):
    """Also checks that the state fits a phone."""
    for device, width in WIDTHS.items():
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        if folder := os.environ.get("NIRVIS_SCREENSHOTS"):
            page.wait_for_timeout(600)
            is_whole = not state.startswith(("api", "dialog"))
            page.screenshot(path=f"{folder}/{device}-{state}.png", full_page=is_whole)
    page.set_viewport_size({"width": WIDTHS["desktop"], "height": 800})


def enrolled(service, name, *photos, **fields):
    files = [("image", photo.read_bytes()) for photo in photos]
    service.client.post("/v1/people", data={"name": name, **fields}, files=files).raise_for_status()


def fill_in(page, name, *photos):
    page.locator("#enrol").get_by_label("Name").fill(name)
    page.get_by_label("Photos, one face").set_input_files(photos)


def enrol(page, name, *photos):
    fill_in(page, name, *photos)
    page.locator("#enrol").get_by_label("Name").press("Enter")


def look_at(page, picture):
    with page.expect_file_chooser() as chooser:
        press(page, "Choose a picture")
    chooser.value.set_files(picture)


@pytest.fixture(scope="module")
def photo(data):
    return lambda person, view="neutral_front": data / f"london/{person:03}/{view}.jpg"


def test_each_screen_when_empty_and_behind_a_failing_proxy(serve, browse, toy):
    page = browse(serve("--model", toy).link)
    empty = {
        "Live": "No camera is watched",
        "Visits": "No visits yet",
        "People": "Nobody is enrolled yet",
        "API": "POST /v1/identify",
    }
    for screen, text in empty.items():
        go(page, screen)
        expect(page.get_by_text(text)).to_be_visible()
        snap(page, f"{screen.lower()}-empty")
    identify = page.locator("#routes section", has_text="POST /v1/identify")
    expect(identify).to_contain_text("200{faces: [{path: string")
    expect(identify).to_contain_text("401The token is missing")
    page.route(
        re.compile("/v1/|openapi"), lambda route: route.fulfill(status=502, body="<html>Bad")
    )
    for screen in empty:
        go(page, screen)
        expect(page.locator(f"#{screen.lower()} .error").first).to_contain_text(
            "error 502. Try again"
        )
        snap(page, f"{screen.lower()}-failed")


def test_signing_in_and_a_restart_of_the_server(serve, browse, toy, photos):
    first = serve("--model", toy, port=(port := servers.free_port()))
    page = browse(first.link.partition("#")[0])
    expect(page.get_by_label("Token")).to_be_focused()
    page.keyboard.type("wrong\n")
    expect(page.locator("#sign-in-status")).to_contain_text("That token isn't right.")
    snap(page, "sign-in")
    page.keyboard.type(f"{first.link}\n")
    expect(page.get_by_text("Nothing has happened yet.")).to_be_visible()
    assert "token" not in page.url

    first.process.kill()
    look_at(page, photos[0])
    expect(page.locator("#probe-status")).to_contain_text("can't be reached")
    expect(page.get_by_role("alert")).to_contain_text("carries on by itself")
    snap(page, "live-offline")
    second = serve("--model", toy, port=port)
    expect(page.locator("#sign-in-status")).to_contain_text("may have restarted")
    page.keyboard.type(f" {second.link}\n")
    expect(page.get_by_text("Drop a picture here")).to_be_visible()
    for stale in ("#sign-in-status", "#probe-status", "#connection"):
        expect(page.locator(stale)).to_have_text("")


def test_pictures_are_shown_as_the_server_read_them(serve, browse, data, photo, tmp_path):
    page, probes, exif = browse(serve().link), data / "inputs/probes", Image.Exif()
    exif[274] = 6
    upright = np.hstack([pixels_of(photo(2)), np.zeros((450, 450, 3), "u1")])
    Image.fromarray(np.rot90(upright)).save(tmp_path / "turned.webp", exif=exif)
    deep = Image.fromarray(pixels_of(probes / "grey.png").astype("u2") * 4)
    deep.save(tmp_path / "deep.tif")
    deep.save(tmp_path / "deep.pgm")
    for path in (
        probes / "phone.heic",
        probes / "10-bit-in-16.png",
        *(tmp_path / n for n in ("deep.tif", "deep.pgm", "turned.webp")),
    ):
        with page.expect_response("**/v1/look"):
            look_at(page, path)
        expect(page.locator("#probe .box")).to_have_count(1)
        seen = np.asarray(
            Image.open(io.BytesIO(page.locator("#probe .box").screenshot())).convert("L")
        )
        assert seen[8:-8, 8:-8].mean() > 70 and seen[8:-8, 8:-8].std() > 15, path
    expect(page.locator(".answer")).to_contain_text("Nobody is enrolled yet. Add people")


def test_answers_say_why_and_their_labels_stay_readable(serve, browse, photo, tmp_path):
    service, people = serve(), (2, 4, 6, 8, 10, 12)
    for person in people[:-1]:
        enrolled(service, f"<b>Alexandra Montgomery-{person}", photo(person, "smiling_front"))
    enrolled(service, "Twin", photo(2, "smiling_front"), force=True)
    group = np.hstack([pixels_of(photo(person))[60:370, 120:330] for person in people])
    Image.fromarray(group).save(tmp_path / "group.jpg")
    page = browse(service.link)
    page.clock.install()
    look_at(page, tmp_path / "group.jpg")
    expect(page.locator(".answer")).to_have_count(6)
    for text in ("If they are one person, merge them", "Nobody enrolled is like enough", "<b>Alex"):
        expect(page.locator("#answers")).to_contain_text(text)
    snap(page, "live-answers")
    for width in WIDTHS.values():
        page.set_viewport_size({"width": width, "height": 800})
        page.wait_for_timeout(200)
        edges = "nodes => nodes.map(node => node.getBoundingClientRect().toJSON())"
        (frame,), tags = (
            page.locator(f"#probe .{kind}").evaluate_all(edges) for kind in ("frame", "tag")
        )
        for tag in tags:
            assert frame["left"] <= tag["left"] < tag["right"] <= frame["right"] + 1
            assert frame["top"] <= tag["top"] < tag["bottom"] <= frame["bottom"] + 1
        for a, b in combinations(tags, 2):
            assert min(a["right"], b["right"]) <= max(a["left"], b["left"]) or min(
                a["bottom"], b["bottom"]
            ) <= max(a["top"], b["top"])
    near_miss = "import('/console/words.js').then(words => words.against(0.4996, 0.5003))"
    assert page.evaluate(near_miss) == "0.4996 of 0.5003 needed"
    page.clock.fast_forward(31_000)
    expect(page.locator(".answer, .box")).to_have_count(0)
    press(page, "Look again")
    expect(page.locator(".answer")).to_have_count(6)


def test_the_browsers_camera(serve, browse, photo, tmp_path):
    enrolled(service := serve(), "Ana", photo(2))
    (camera := tmp_path / "camera.mjpeg").write_bytes(photo(2, "smiling_front").read_bytes() * 2)
    page = browse(service.link, camera=camera)
    status, name = page.locator("#probe-status"), page.locator("#probe .tag.named")
    live = "streams.filter(stream => stream.active).length"
    page.locator("#camera").dblclick()
    expect(name).to_have_text("Ana")
    snap(page, "live-webcam")

    page.route("**/v1/identify", lambda _: None)  # It hangs.
    expect(name).to_have_count(0, timeout=4000)
    page.unroute("**/v1/identify")
    expect(name).to_have_text("Ana")
    service.client.delete("/v1/people/Ana")
    expect(name).to_have_count(0, timeout=4000)
    assert page.evaluate(live) == 1
    press(page, "Stop the camera")
    assert page.evaluate(live) == 0

    press(page, "Use the camera")
    expect(page.locator("#probe .box")).to_have_count(1)
    page.evaluate("streams.at(-1).getTracks()[0].stop()")
    expect(status).to_contain_text("unplugged")
    page.evaluate("refusal = 'NotAllowedError'")
    press(page, "Use the camera")
    expect(status).to_contain_text("Permission to use the camera was refused. Allow it")


def test_the_second_camera_can_be_chosen(serve, browse, data):
    page = browse(serve().link)
    press(page, "Use the camera")
    page.get_by_label("Which camera").select_option(index=1)
    chosen = page.get_by_label("Which camera").input_value()
    live = "streams.filter(s => s.active).map(s => s.getTracks()[0].getSettings().deviceId)"
    servers.wait_until(lambda: page.evaluate(live) == [chosen], 10)
    go(page, "People")
    servers.wait_until(lambda: page.evaluate(live) == [], 10)


def test_enrolling_loses_nothing_and_says_all(serve, browse, data, photo):
    service, probes, held = serve(), data / "inputs/probes", []
    page = browse(service.link, "People")
    rows, form = page.locator("#enrolments li"), page.locator("#enrol")
    page.route(
        "**/v1/people", lambda r: held.append(r) if r.request.method == "POST" else r.continue_()
    )
    fill_in(page, "Ana", photo(2))
    form.locator("button").dblclick()
    expect(rows).to_have_text(["Enrolling Ana…"])
    form.get_by_label("Name").fill("The next person")
    (request,) = held
    request.continue_()
    page.unroute("**/v1/people")
    expect(rows).to_have_text(["Enrolled Ana from 1 photo."])
    expect(form.get_by_label("Name")).to_have_value("The next person")

    bad = probes / "two-faces.jpg", probes / "emitter-off.png", data / "inputs/expected.csv"
    enrol(page, "Bo", bad[0], photo(4), *bad[1:])
    for text in ("Bo was not enrolled, not even from neutral_front.jpg", *(b.name for b in bad)):
        expect(rows.first).to_contain_text(text)
    enrol(page, "Anna", photo(2, "smiling_front"))
    expect(rows.first).to_contain_text("already enrolled as Ana")
    rows.first.scroll_into_view_if_needed()
    servers.wait_until(
        lambda: (
            rows.first.locator("img").evaluate_all("all => all.map(i => i.naturalWidth)")
            == [144, 144]
        ),
        10,
    )
    snap(page, "people-refused")
    press(page, "Enrol from the 1 good photo")
    press(page, "Same person: add to Ana")
    expect(page.locator(".tile")).to_have_text(["Ana2 photos", "Bo1 photo"])


def test_many_at_once_and_putting_people_right(serve, browse, photo, tmp_path):
    for name, person in {"José": 2, "Bo": 4, "Cy": 6, "Twin": 2}.items():
        shutil.copy(
            photo(person, "smiling_front" if name == "Twin" else "neutral_front"),
            tmp_path / f"{name}.jpg",
        )
    page = browse(serve().link, "People")
    tiles, dialog = page.locator(".tile b"), page.get_by_role("dialog").last
    page.locator("#many-files").set_input_files(
        [tmp_path / f"{n}.jpg" for n in ("José", "Bo", "Cy")]
    )
    expect(page.locator("#many-status")).to_have_text("Enrolled 3 of 3 people.")
    page.locator("#many-files").set_input_files(tmp_path / "Twin.jpg")
    press(page, "such as twins")
    expect(tiles).to_have_text(["Bo", "Cy", "José", "Twin"])
    press(page, "Look for mistakes")
    expect(page.locator("#findings li")).to_have_count(2)
    snap(page, "people-busy")

    page.get_by_role("searchbox").fill("jose")
    expect(tiles).to_have_text(["José"])
    page.get_by_role("searchbox").fill("zz")
    expect(page.locator("#people-status")).to_contain_text("Nobody matches “zz”")
    page.get_by_role("searchbox").fill("")

    press(page.locator("#roster"), "Twin")
    press(dialog, "Merge with")
    press(dialog, "José")
    expect(dialog).to_contain_text("can't be undone")
    press(dialog, "Merge")
    expect(tiles).to_have_text(["Bo", "Cy", "José"])
    press(page.locator("#roster"), "José")
    expect(dialog.locator(".tiles li")).to_have_count(2)
    snap(page, "dialog-person")
    press(dialog, "Remove")
    expect(dialog).to_contain_text("erased for good")
    press(dialog, "Remove")
    expect(page.locator("dialog .tiles li")).to_have_count(1)
    dialog.get_by_label("Name").fill("Bo")
    press(dialog, "Save")
    expect(dialog).to_contain_text("already enrolled; merge the two")
    dialog.get_by_label("Id").fill("007")
    press(dialog, "Save")
    expect(page.locator(".tile")).to_have_text(["Bo1 photo", "Bo007 · 1 photo", "Cy1 photo"])
    press(page.locator("#roster"), "Cy")
    press(dialog, "Erase this person")
    expect(dialog).to_contain_text("photos and visits are erased")
    press(dialog, "Erase")
    expect(tiles).to_have_text(["Bo", "Bo"])


def test_ten_thousand_people_cost_the_page_no_more_than_sixty(serve, browse, toy, tmp_path):
    with Gallery(tmp_path / "g", toy) as gallery:
        names = [f"Person {number}" for number in range(10_000)]
        gallery.enroll_embeddings(names, np.random.default_rng(0).normal(size=(10_000, 64)))
    page, asked = browse(serve().link), []
    page.on("request", lambda request: asked.append(request.url))
    go(page, "People")
    expect(page.locator("#people-status")).to_have_text("10,000 people.")
    expect(page.locator(".tile")).to_have_count(60)
    page.get_by_role("searchbox").fill("9876 pers")
    expect(page.locator(".tile b")).to_have_text(["Person 9876"])
    assert sum("/v1/face" in address for address in asked) <= 61


def test_watched_cameras_and_their_visits(serve, browse, door, film, rtsp, tmp_path):
    door.backup(tmp_path / "g")
    clip = write(tmp_path / "c.mp4", film((4, "Ana", "stranger"), (2,)), bf="0")
    with servers.publishing(clip, rtsp + "door"):
        service = serve("--camera", f"door={rtsp}door", "--camera", f"yard={rtsp}absent")
        page = browse(service.link)
        expect(page.locator("#cameras .tag.named")).to_contain_text("Ana (007)")
        expect(page.locator("#cameras")).to_contain_text("Check its power")
        expect(page.locator("#events")).to_contain_text("Someone unknown")
        snap(page, "live-busy")
        expect(page.locator("#events li", has_text="Someone unknown left").nth(1)).to_be_visible()
    assert servers.PASSWORD not in page.content()

    go(page, "Visits")
    timeline, dialog = page.locator("#timeline"), page.get_by_role("dialog").last
    expect(page.locator("#groups li")).to_have_count(1)
    expect(timeline.locator("li", has_text="Ana (007)").first.locator("img")).to_have_count(2)
    snap(page, "visits-busy")
    press(timeline, "Confirm")
    expect(page.locator("#training")).to_contain_text("9 more people")
    press(timeline.locator("li", has_text="Recognised"), "Correct")
    expect(dialog).to_contain_text("Who was this?")
    snap(page, "dialog-who")
    press(dialog, "Bo")
    expect(timeline.locator("li", has_text=re.compile("^Bo"))).to_contain_text("Confirmed")
    press(page.locator("#groups"), "Name")
    press(dialog, "Someone new")
    dialog.get_by_label("Name").fill("=Cy")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Nobody is waiting for a name.")).to_be_visible()
    page.get_by_label("Show").select_option("unknown")
    expect(page.locator("#visits-status")).to_contain_text("No visit fits these filters")
    page.get_by_label("Show").select_option("confirmed")
    with page.expect_download() as download:
        press(page, "Save as CSV")
    assert ",'=Cy," in download.value.path().read_text()


def test_it_says_when_and_how_to_train(serve, browse, toy, photos, tmp_path):
    with Gallery(tmp_path / "g", toy) as gallery:
        log = gallery.core.visit_log(create=True)
        for number in map(str, range(10)):
            gallery.enroll(number, photos[int(number)], modality="vis", force=True)
            log.record([entry(number, time.time())], True)
            log.confirm([number], gallery.who(number))
    page = browse(serve().link, "Visits")
    expect(page.locator("#training pre")).to_contain_text(f"nirvis train {tmp_path / 'g'} --out")
