"""Draw docs/report.png: the first screen of the demo's report. Needs Chromium on the PATH."""

import io
import shutil
import sys
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from playwright.sync_api import sync_playwright

from monitor.config.load import load_config
from monitor.demo.folder import write_demo
from monitor.pipeline.run import RunOptions, run_models
from monitor.reports.building import build_report
from monitor.store.database import Store

NOW = datetime(
    2026, 6, 17, 9, 0, tzinfo=UTC
)  # fixed, so that the picture changes only with the code
WIDTH = 1240


def demo_report() -> str:
    with TemporaryDirectory() as folder:
        config = load_config(write_demo(Path(folder), NOW))
        store = Store(config.store.url)
        run_models(config, config.models, store, RunOptions(NOW))
        return build_report(store, config.models[0])


def first_screen(html: str, chromium: str) -> Image.Image:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-lcd-text"])
        page = browser.new_page(viewport={"width": WIDTH, "height": 1400}, device_scale_factor=1.5)
        page.set_content(html)
        summary = page.locator("#summary").bounding_box()
        height = summary["y"] + summary["height"] + 13
        return Image.open(
            io.BytesIO(page.screenshot(clip={"x": 0, "y": 0, "width": WIDTH, "height": height}))
        )


if __name__ == "__main__":
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        sys.exit("Chromium is not on the PATH. Install it, and try again.")
    target = Path(__file__).parents[1] / "docs/report.png"
    picture = first_screen(demo_report(), chromium).convert("RGB")
    picture.quantize(256, Image.Quantize.MAXCOVERAGE).save(target, optimize=True)
    print(f"Wrote {target}")
