"""Drives the board in headless Chromium, for the tests in it/board/outside.rs."""

import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

PATHS = "/ /rounds /rounds/1 /rounds/1/trials/ada-1/1 /rounds/1/trials/bo-1/1 /standings /reigns"
PATHS += " /authors/ada /pool /problems /problems/odd /docs /sign-in"


def background(page):
    return page.evaluate("getComputedStyle(document.body).backgroundColor")


def pages(page, url, token):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.set_viewport_size({"width": 360, "height": 700})
    for path in PATHS.split():
        page.goto(url + path)
        expect(page.locator("h1")).to_have_count(1)
        expect(page.locator("main img, main script")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
    assert all(request.startswith(url) for request in requests), requests

    page.goto(url + "/problems")
    page.keyboard.press("Tab")
    expect(page.get_by_text("Skip to the content")).to_be_focused()
    for key in ["Enter", "Tab", *"odd", "Enter"]:
        page.keyboard.press(key)
    expect(page.get_by_role("status")).to_have_text("1 problem")

    light = background(page)
    page.emulate_media(color_scheme="dark")
    assert background(page) != light
    page.get_by_label("Switch between light and dark").click()
    page.reload()
    assert background(page) == light

    page.goto(url + "/sign-in")
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("link", name="Operator", exact=True)).to_be_visible()

    page.emulate_media(color_scheme="light")
    page.goto(Path("site/deeper/index.html").resolve().as_uri())
    page.get_by_role("link", name="Round 1").click()
    page.locator(".grid a").first.click()
    expect(page.locator(".diff .add")).to_contain_text("<img src=x")
    assert background(page) == light


def live(page, url, joust):
    page.goto(url)
    with subprocess.Popen([joust, "-C", "arena", "round", "--jobs", "1"]) as running:
        page.get_by_role("link", name="Round 1").first.click()
        expect(page.locator("h1")).to_have_text("The king is facing 1 challenger.")
        page.evaluate("window.neverReloaded = true")
        page.locator(".grid a.full").first.focus()
        expect(page.locator(".chart")).to_be_visible()
        expect(page.locator(".grid a.full").nth(2)).to_be_visible()
        expect(page.locator(".grid a.full").first).to_be_focused()
        expect(page.locator("h1")).to_have_text("ada-1 took the crown.")
    expect(page.get_by_text("joust verify runs/1/report.json")).to_be_visible()
    assert running.returncode == 0 and page.evaluate("window.neverReloaded")


with sync_playwright() as playwright:
    expect.set_options(timeout=90_000)
    tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
    tab.set_default_timeout(90_000)
    faults = []
    tab.on("console", lambda message: message.type == "error" and faults.append(message.text))
    tab.on("pageerror", lambda error: faults.append(error))
    tab.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    {"pages": pages, "live": live}[sys.argv[1]](tab, *sys.argv[2:])
    assert not faults, faults
