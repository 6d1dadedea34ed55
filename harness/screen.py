"""Reads the kiosk's page in a browser."""

import time

from playwright.sync_api import expect

expect.set_options(timeout=30_000)

# Keeps all that the page has said, with the time, so that no test has to catch a moment.
RECORDER = """
window.said = [];
new MutationObserver(() => {
  const text = document.body?.innerText.replace(/\\n+/g, "|");
  if (text && text !== said.at(-1)?.text) said.push({text, at: Date.now() / 1000});
}).observe(document, {subtree: true, childList: true});
"""
PLACE, OUT_OF_ORDER = "Place your finger", "Out of order"


def shows(page, title):
    expect(page.locator("h1")).to_have_text(title)


def has_said(page, part):
    """The latest thing said that holds `part`. The record then starts afresh."""
    found = "said.findLast(({text}) => text.includes(part))"
    deadline = time.monotonic() + 30
    while not (said := page.evaluate(f"part => {found}", part)):
        assert time.monotonic() < deadline, page.evaluate("said")
        page.wait_for_timeout(20)
    page.evaluate("said.splice(0, said.length - 1)")
    return said
