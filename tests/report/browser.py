"""Opens a report in the machine's own Chromium."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

# The first builds no window around a page, and so takes half the time.
_NAMES = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
# Chromium otherwise calls Google's servers of its own accord.
_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def find_chromium():
    return next(filter(None, map(shutil.which, _NAMES)), None)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_chromium(), args=_FLAGS)


@contextmanager
def opened(browser, file, width=1280, **options):
    """Fails if the page complains, opens a dialog, or asks for anything but itself."""
    address, seen = file.resolve().as_uri(), []
    viewport = {"width": width, "height": 900}
    with browser.new_context(viewport=viewport, offline=True, **options) as context:
        page = context.new_page()
        page.on("request", lambda request: seen.append(request.url))
        page.on("console", lambda message: seen.append(message.text))
        page.on("pageerror", seen.append)
        page.on("dialog", lambda dialog: (seen.append(dialog.message), dialog.dismiss()))
        page.goto(address)
        if options.get("java_script_enabled", True):
            page.wait_for_selector("body.drawn", timeout=30_000)
        yield page
        assert seen == [address]


def texts(scope, selector):
    return scope.locator(selector).all_text_contents()


def labels(scope, selector):
    return scope.locator(selector).evaluate_all("all => all.map(each => each.ariaLabel)")


def rows(scope, section):
    """Returns a table's body as text. A cell with several parts has them joined by `|`."""
    return scope.locator(f"{section} tbody tr").evaluate_all(
        """rows => rows.map(row => [...row.cells].map(cell =>
            [...cell.childNodes].map(part => part.textContent).filter(Boolean).join('|')))"""
    )


def totals(scope):
    """Returns each total's figure, and after a `|` its change, by its label."""
    return dict(
        scope.locator(".totals button").evaluate_all(
            """all => all.map(each => [each.firstChild.textContent,
                [...each.querySelectorAll('strong, .change')].map(e => e.textContent).join('|')])"""
        )
    )


def choose(scope, dates="All days", channel="All channels", *, compare=False):
    """`dates` is a name in the list, or the first and the last day."""
    scope.locator("[name=dates]").select_option(
        label=dates if isinstance(dates, str) else "All days"
    )
    if not isinstance(dates, str):
        for name, day in zip(("from", "to"), dates, strict=True):
            scope.locator(f"[name={name}]").fill(day)
    scope.locator("[name=channel]").select_option(label=channel)
    scope.locator("[name=compare]").set_checked(compare)


def cut_off(page):
    """Returns the text of whatever reaches out of its card or the page, or is clipped."""
    return page.evaluate(
        """() => [...document.querySelectorAll('main :is(th, td, p, li, dd, span, strong, .box)')]
            .filter(each => each.checkVisibility() && each.offsetHeight !== 0)
            .filter(each => matchMedia('print').matches || !each.closest('.scrolls'))
            .filter(each => {
                const room = each.closest('.card, button, body').getBoundingClientRect();
                const own = each.getBoundingClientRect();
                return own.left < room.left - 1 || own.right > room.right + 1
                    || (each.clientWidth > 0 && each.scrollWidth > each.clientWidth + 1);
            }).map(each => each.textContent)"""
    )
