"""A real Chromium, driven by Playwright."""

from contextlib import contextmanager
from dataclasses import dataclass, field

from playwright.sync_api import Page, sync_playwright

from tests.support.servers import program

DESKTOP = {"width": 1280, "height": 860}
PHONE = {"width": 375, "height": 740}


@dataclass
class Tab:
    page: Page
    errors: list[str] = field(default_factory=list)  # on the console, uncaught, or a dialog
    requests: list[str] = field(default_factory=list)

    def sideways_scroll(self):
        """In pixels."""
        return self.page.evaluate(
            "document.documentElement.scrollWidth - document.documentElement.clientWidth"
        )


@contextmanager
def chromium():
    """Only one may be open in a thread, so hold it in a fixture of module scope at most."""
    path = program("chromium", "chromium-browser", "google-chrome")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path) as browser,
    ):
        yield browser


@contextmanager
def open_tab(browser, viewport=DESKTOP, **options):
    """`options` are those of Playwright's `new_context`, such as `java_script_enabled`."""
    with browser.new_context(viewport=viewport, **options) as context:
        context.set_default_timeout(60_000)
        tab = Tab(context.new_page())
        tab.page.on("console", lambda m: tab.errors.append(m.text) if m.type == "error" else None)
        tab.page.on("pageerror", lambda error: tab.errors.append(str(error)))
        tab.page.on("dialog", lambda dialog: (tab.errors.append(dialog.message), dialog.dismiss()))
        tab.page.on("request", lambda request: tab.requests.append(request.url))
        yield tab
