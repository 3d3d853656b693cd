"""The page in Chromium. Set NIRVIS_SCREENSHOTS to a folder to keep a picture of each state."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
expect.set_options(timeout=30_000)


@pytest.fixture
def browse(tmp_path):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    problems = []
    with sync_playwright() as playwright:

        def browse(link, camera=None, **context):
            fakes = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
            fakes += [f"--use-file-for-fake-video-capture={camera}"] if camera else []
            page = playwright.chromium.launch(
                executable_path=chromium, args=QUIET + fakes
            ).new_page(**context)
            own = link[: link.rindex("/")], "blob:", "data:"
            page.on("pageerror", lambda error: problems.append(error))
            page.on(
                "request",
                lambda request: request.url.startswith(own) or problems.append(request.url),
            )
            page.goto(link)
            return page

        yield browse
    assert not problems


def snap(page, state):
    if folder := os.environ.get("NIRVIS_SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{state}.png", full_page=True)


def test_signing_in_with_the_keyboard(serve, browse, toy):
    page = browse(serve("--model", toy, token="right").link + "docs")
    expect(page.get_by_label("Token")).to_be_focused()
    page.keyboard.type("wrong\n")
    expect(page.locator("#sign-in-status")).to_have_text("That token isn't right.")
    snap(page, "sign-in")
    page.keyboard.press("Control+a")
    page.keyboard.type("right\n")
    expect(page.get_by_text("Nobody is enrolled yet.")).to_be_visible()
    expect(page.get_by_text("POST /v1/identify")).to_be_visible()
    snap(page, "empty-with-api")


@pytest.mark.parametrize(
    "screen",
    [
        {"viewport": {"width": 1100, "height": 700}},
        {"viewport": {"width": 360, "height": 700}, "color_scheme": "dark"},
    ],
)
def test_enrol_identify_and_remove(serve, browse, data, screen):
    page, probes, name = browse(serve().link, **screen), data / "inputs/probes", "<img src=x>Ana"
    width = screen["viewport"]["width"]

    def enrol(photo):
        page.get_by_label("Name", exact=True).fill(name)
        page.get_by_label("Photos").set_input_files(photo)
        page.get_by_label("Name", exact=True).press("Enter")

    enrol(probes / "two-faces.jpg")
    expect(page.locator("#enrol-status")).to_contain_text("2 faces found")
    snap(page, f"refused-{width}")
    enrol(data / "london/001/neutral_front.jpg")
    expect(page.locator("#people .name")).to_have_text([name])
    assert "token" not in page.url

    drop = """bytes => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([new Uint8Array(bytes)], "a.jpg"));
        return transfer;
    }"""
    dropped = page.evaluate_handle(drop, list((probes / "two-faces.jpg").read_bytes()))
    page.dispatch_event("#stage", "drop", {"dataTransfer": dropped})
    expect(page.locator(".box")).to_have_count(2)
    expect(page.locator(".face.known h3")).to_contain_text(name)
    expect(page.locator(".bar i.passes")).to_have_count(1)
    picture, box = (
        page.locator("#picture").bounding_box(),
        page.locator(".box.known").bounding_box(),
    )
    assert (box["x"] - picture["x"]) / picture["width"] == pytest.approx(157 / 900, abs=0.02)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    snap(page, f"identified-{width}")

    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Choose a picture").press("Enter")
    chooser.value.set_files(probes / "emitter-off.png")
    expect(page.locator("#identify-status")).to_have_text("No face found.")
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Remove").press("Enter")
    expect(page.locator("#people li")).to_have_count(0)
    snap(page, f"no-face-removed-{width}")


def test_the_camera(serve, browse, data, tmp_path):
    service = serve()
    photo = (data / "london/001/neutral_front.jpg").read_bytes()
    service.client.post("/v1/people", data={"name": "Ana"}, files={"image": photo})
    (camera := tmp_path / "camera.mjpeg").write_bytes(
        (data / "london/001/smiling_front.jpg").read_bytes() * 2
    )
    page = browse(service.link, camera)
    page.get_by_role("button", name="Use the camera").click()
    expect(page.locator(".box.known")).to_have_text("Ana")
    snap(page, "camera")
    page.get_by_role("button", name="Stop the camera").click()
    expect(page.locator(".box")).to_have_count(0)
