"""`fvdevice screen` between the real daemon and headless Chromium."""

import http.client
import json
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import get_args
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from fvdevice.api.messages import LIFE_MS, Show, now_ms
from fvdevice.api.requests import Enroll, UpdateUser
from fvdevice.bridges.screen.server import serving
from fvdevice.bridges.screen.texts import Texts, load_texts
from fvdevice.bridges.screen.view import fresh_prompts, view
from fvdevice.config import shipped
from harness.screen import OUT_OF_ORDER, PLACE, RECORDER, has_said, shows
from harness.unit import Unit, picture
from tests.bridges.conftest import ALICE, ALICE_DURESS, BOB, STRANGER, configured
from tests.bridges.test_texts import prompt


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium: run .ci/system-packages")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    errors = []
    with browser.new_context(viewport={"width": 800, "height": 480}) as context:
        page = context.new_page()
        page.add_init_script(RECORDER)
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert not errors


@contextmanager
def screen(unit, *config, port=0):
    process = unit.spawn(*config, "screen", "--port", port, "--json", stdout=subprocess.PIPE)
    try:
        yield process, json.loads(process.stdout.readline())["url"]
    finally:
        process.kill()
        process.wait()


@pytest.fixture(scope="module")
def url(site):
    with screen(site) as (_, url):
        yield url


def get(url, path="/", method="GET", **headers):
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=30)
    connection.request(method, path, headers={k.replace("_", "-"): v for k, v in headers.items()})
    return closing(connection.getresponse())


def test_it_guides_greets_and_refuses(site, url, page):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(url)
    shows(page, PLACE)
    site.control.touch(True, False)
    shows(page, "Push further in")
    expect(page.locator("#base .tick")).to_have_css("visibility", "visible")
    expect(page.locator("#tip .tick")).to_have_css("visibility", "hidden")
    site.control.lift()
    shows(page, PLACE)
    site.control.place(picture(ALICE))
    has_said(page, "Welcome|Zoë Müller")
    shows(page, "Lift your finger")
    site.present(STRANGER)
    has_said(page, "Not recognised")
    site.control.touch(True, True)  # with nothing on the window
    assert has_said(page, "Try again|")["text"].split("|")[1] != Texts().hints.other
    site.control.lift()
    assert all(address.startswith(url) for address in requested)


def test_a_duress_finger_gives_the_browser_the_very_same_bytes(site, url):
    def welcome(finger):
        with get(url, "/events") as stream:
            site.control.touch(True, False)  # outlasts the last welcome
            next(line for line in stream if b"push_further" in line)
            site.control.place(picture(finger))
            line = next(line for line in stream if b"Welcome" in line)
        site.control.lift()
        return line

    assert welcome(ALICE) == welcome(ALICE_DURESS)


def test_a_name_stays_text(site, url, page):
    name = "<b>Bob</b> & <img src=x> $language {seconds}"
    site.admin.request(UpdateUser("bob", name=name))
    page.goto(url)
    site.present(BOB)
    has_said(page, f"Welcome|{name}")
    assert page.locator("b, img").count() == 0


def test_it_shows_an_enrolments_progress(site, url, page):
    page.goto(url)
    with ThreadPoolExecutor() as pool:
        enrolled = pool.submit(site.admin.request, Enroll("dora", "right-index"))
        expect(page.locator("#enrolling")).to_contain_text("dora")
        expect(page.locator("#finger")).to_have_text("Right index finger")
        expect(page.locator("#time_left")).to_contain_text("s left")
        for sample in range(3):
            shows(page, "Place it again" if sample else PLACE)
            expect(page.locator("#steps .done")).to_have_count(sample)
            expect(page.locator("#steps .next")).to_have_text(str(sample + 1))
            site.present(20, sample)
        enrolled.result()
    has_said(page, "Finger enrolled|dora")


def test_it_counts_down_a_lockout_and_says_out_of_order_within_three_seconds(tmp_path, page):
    def out_of_order_after(action):
        shows(page, PLACE)
        page.evaluate("said.length = 0")
        action()
        since = time.time()
        assert has_said(page, OUT_OF_ORDER)["at"] - since < 3

    with Unit(tmp_path, "lockout: {free_failures: 1}") as unit, screen(unit) as (server, url):
        page.goto(url)
        shows(page, OUT_OF_ORDER)
        unit.start()
        shows(page, PLACE)
        unit.present(STRANGER)
        has_said(page, "Try again in 1")
        for fault in "camera_unplugged", "board_stalled":
            out_of_order_after(lambda fault=fault: unit.control.fault(fault))
            unit.control.fault(fault, on=False)
        out_of_order_after(lambda: unit.daemon.send_signal(signal.SIGSTOP))
        unit.stop(kill=True)
        unit.start()
        out_of_order_after(server.kill)


def test_a_server_that_hangs_is_out_of_order_until_it_goes_on(site, page):
    with screen(site) as (server, url):
        page.goto(url)
        shows(page, PLACE)
        page.evaluate("said.length = 0")
        server.send_signal(signal.SIGSTOP)
        since = time.time()
        assert has_said(page, OUT_OF_ORDER)["at"] - since < 3
        server.send_signal(signal.SIGCONT)
        shows(page, PLACE)


def test_prompts_that_piled_up_greet_nobody_late(site):
    with site.client("screen").listen("prompts") as feed:
        assert feed.receive(30)
        site.present(ALICE)
        site.present(STRANGER)  # ends the welcome
        time.sleep(LIFE_MS / 1000)
        resumed_ms = now_ms()
        for fresh in fresh_prompts(feed):
            assert fresh.show != "welcome"
            if fresh.at_ms > resumed_ms:
                break


def test_an_open_page_takes_up_new_texts_even_for_when_the_server_is_gone(site, page):
    with screen(site) as (_, url):
        page.goto(url)
        shows(page, PLACE)
    german = configured(site, "de", f"screen: {{texts: '{shipped('configs')}/screen-de.yaml'}}")
    with screen(site, *german, port=urlsplit(url).port):
        shows(page, "Finger auflegen")
        expect(page.locator("html")).to_have_attribute("lang", "de")
    shows(page, "Außer Betrieb")


@pytest.mark.parametrize("size", [(800, 480), (480, 800), (1920, 1080)], ids=str)
def test_each_scene_has_one_drawing_and_large_words_that_fit(page, size):
    texts = load_texts(shipped("configs") / "screen-de.yaml")
    page.set_viewport_size({"width": size[0], "height": size[1]})
    with serving(0, texts) as server:
        page.goto(server.url)
        for show in get_args(Show):
            shown = view(prompt(show, name="Wolfeschlegelsteinhausen " * 4, wait_s=0), texts)
            while page.get_attribute("body", "data-scene") != shown.scene:
                server.show(shown)
            fits, title_px, drawings = page.evaluate(
                """() => {
                  const words = document.querySelector("main");
                  const drawn = [...document.querySelectorAll("#scanner, #sign > g")];
                  return [
                    words.scrollHeight <= words.clientHeight
                      && words.scrollWidth <= words.clientWidth,
                    parseFloat(getComputedStyle(words.firstElementChild).fontSize),
                    drawn.filter((part) => getComputedStyle(part).display !== "none").length,
                  ];
                }"""
            )
            assert fits and drawings == 1, show
            assert title_px > min(size) / (16 if shown.name else 8), show


@pytest.mark.parametrize("size", [(800, 480), (480, 800)], ids=str)
def test_a_long_word_in_a_name_shrinks_and_is_not_broken(page, size):
    page.set_viewport_size({"width": size[0], "height": size[1]})
    with serving(0, Texts()) as server:
        page.goto(server.url)
        while page.get_attribute("body", "data-scene") != "welcome":
            server.show(view(prompt("welcome", name="Wolfeschlegelsteinhausen"), Texts()))
        lines, fits = page.evaluate(
            """() => {
              const name = document.getElementById("name"), range = document.createRange();
              range.selectNodeContents(name);
              return [range.getClientRects().length, name.scrollWidth <= name.clientWidth];
            }"""
        )
    assert (lines, fits) == (1, True)


def test_the_wait_for_a_pulse_shows_its_progress(page):
    with serving(0, Texts()) as server:
        page.goto(server.url)
        for progress in (0.5, None):
            shown = view(prompt("hold_still", progress=progress), Texts())
            while page.is_visible("progress") != bool(progress):
                server.show(shown)
            assert page.inner_text("#detail").startswith("Keep still") == bool(progress)


def test_it_serves_only_its_own_page_and_takes_no_input(url):
    port = urlsplit(url).port
    with get(url, Host=f"localhost:{port}", Origin=f"http://localhost:{port}") as reply:
        assert reply.status == 200
        assert "default-src 'none'" in reply.headers["Content-Security-Policy"]
        assert "frame-ancestors 'none'" in reply.headers["Content-Security-Policy"]
    for path in "/", "/events":
        for headers in (
            {"Host": f"other.example:{port}"},
            {"Host": f"localhost.other.example:{port}"},
            {"Origin": "http://other.example"},
            {"Origin": f"http://127.0.0.1:{port + 1}"},
            {"Origin": "null"},
            {"Sec_Fetch_Site": "cross-site"},
            {"Sec_Fetch_Site": "same-site"},
        ):
            with get(url, path, **headers) as reply:
                assert reply.status == 403, headers
    with get(url, "/server.py") as source, get(url, method="POST") as post:
        assert (source.status, post.status) == (404, 501)


def test_it_listens_on_loopback_and_says_when_the_port_is_taken(site):
    with serving(0, Texts()) as server:
        host, port = server.socket.getsockname()
        ran = site.cli("screen", "--port", port)
    assert (host, ran.status, ran.lines[0]["error"]) == ("127.0.0.1", 3, "port_unavailable")
