"""Drives the portal in the system's Chromium, which can reach nothing but this machine."""

import shutil
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright
from serving import PATIENCE

AXE = Path(__file__).parents[2] / "portal/node_modules/axe-core/axe.min.js"
LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
LAPTOP = {"width": 1366, "height": 768}

expect.set_options(timeout=30_000)


@contextmanager
def chromium():
    program = shutil.which("chromium")
    assert program, "install Chromium"
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program, args=[LOOPBACK_ONLY]) as it,
    ):
        yield it


def new_link(workspace):
    done = workspace.muslin("portal")
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


class Tab:
    """A page of a new browser profile. `complaints` are its console's errors and what its scripts threw."""

    def __init__(self, browser, address):
        self.page, self.complaints = browser.new_page(viewport=LAPTOP, timezone_id="UTC"), []
        self.page.set_default_timeout(30_000)
        self.page.on("console", lambda it: it.type == "error" and self.complaints.append(f"{it.text} {it.location}"))
        self.page.on("pageerror", lambda it: self.complaints.append(it.stack))
        self.page.goto(address)

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        shown = self.page.locator("body").inner_text()
        self.page.close()
        assert not failure, f"The page shows:\n{shown}\n{self.complaints}"
        assert not self.complaints, self.complaints

    def link(self, name):
        return self.page.get_by_role("link", name=name, exact=isinstance(name, str)).first

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def follow(self, *names):
        for name in names:
            self.link(name).click()

    def shows(self, *texts):
        for text in texts:
            expect(self.page.locator("main")).to_contain_text(text)

    def ends(self, status):
        """The run that is shown."""
        expect(self.page.locator("main > header .status")).to_have_attribute(
            "data-status", status, timeout=PATIENCE * 1000
        )

    def run(self, item, status, **parameters):
        self.follow("Items", item)
        self.button("Run").click()
        for name, value in parameters.items():
            self.page.get_by_role("dialog").get_by_label(name).fill(value)
        self.button("Start").click()
        self.ends(status)

    def choose(self, section, item):
        self.follow(section)
        options = self.page.get_by_label("Item", exact=True)
        options.select_option(options.locator("option", has_text=item).first.get_attribute("value"))

    def ask(self, language, text):
        self.page.get_by_label(f"{language} query").fill(text)
        self.page.keyboard.press("Control+Enter")

    def has_rows(self, *cells):
        expect(self.page.locator("main .grid td")).to_contain_text(list(cells), timeout=PATIENCE * 1000)

    def tab_to(self, target):
        """Moves the focus there with the Tab key alone, and presses Enter."""
        target.wait_for()
        for _ in range(80):
            if target.evaluate("it => it === document.activeElement"):
                return self.page.keyboard.press("Enter")
            self.page.keyboard.press("Tab")
        raise AssertionError(f"the keyboard does not reach {target}")

    def audit(self, picture):
        """Has axe check both colour schemes, and keeps a screenshot of each beside `picture`."""
        expect(self.page.locator(".loading")).to_have_count(0)
        self.page.evaluate(AXE.read_text())
        for scheme in ["dark", "light"]:
            self.page.emulate_media(color_scheme=scheme)
            self.page.screenshot(path=f"{picture}-{scheme}.png")
            found = self.page.evaluate("axe.run({iframes: false, resultTypes: ['violations']})")["violations"]
            serious = [it for it in found if it["impact"] in ("serious", "critical")]
            self.complaints += [
                f"{picture.name} {it['id']}: {it['nodes'][0]['failureSummary']} {it['nodes'][0]['html']}"
                for it in serious
            ]
