"""A browser window that notes every script error, breach of the security policy, and request to another place."""

from pathlib import Path

AXE = Path(__file__).parents[2] / "build" / "axe" / "node_modules" / "axe-core" / "axe.min.js"
PATIENCE = 60_000


class Window:
    def __init__(self, page):
        self.page, self.faults, self._own = page, [], ("data:", "file:")
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: self.faults.append(error.stack))
        page.on("console", self._logged)
        page.on("request", lambda request: request.url.startswith(self._own) or self.faults.append(request.url))

    def _logged(self, message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self.faults.append(message.text)

    def open(self, ui, view=""):
        self._own += (f"http://{ui.host}/",)
        self.page.goto(f"{ui.address}#/{view}")
        return self.page

    def sees(self, *texts, within="main"):
        for text in texts:
            self.page.locator(within).get_by_text(text).locator("visible=true").first.wait_for()

    def rows(self):
        return self.page.locator("[role=rowgroup] > [role=row]")

    def barriers(self):
        """axe-core's serious and critical findings."""
        assert AXE.exists(), "run `make test-ui`, which installs axe-core"
        self.page.evaluate(AXE.read_text() + "; null")
        found = self.page.evaluate("axe.run({resultTypes: ['violations'], preload: false})")["violations"]
        return [(one["id"], one["nodes"][0]["html"]) for one in found if one["impact"] in ("serious", "critical")]

    def overflows(self):
        return self.page.evaluate(
            "[...document.querySelectorAll('html, .page, .scroll, .panel-body')]"
            ".filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.className)"
        )
