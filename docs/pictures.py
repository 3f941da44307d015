"""Take the manual's screenshots of `gpulag demo`: python docs/pictures.py

It needs Chromium on the PATH, and the packages of the `test` extra.
"""

import io
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from playwright.sync_api import sync_playwright

import gpulag
from gpulag_cli.main import app

FOLDER = Path(__file__).with_name("pictures")
WIDTH, MARGIN = 1280, 8


def photograph(page, name, last):
    """From the top of the page down to the element `last`."""
    page.wait_for_selector(last)
    page.wait_for_selector("figure:not([data-drawn]):visible", state="detached")
    page.evaluate("document.activeElement.blur()")
    box = page.locator(last).first.bounding_box()
    clip = {"x": 0, "y": 0, "width": WIDTH, "height": box["y"] + box["height"] + MARGIN}
    picture = Image.open(io.BytesIO(page.screenshot(clip=clip, full_page=True))).convert("RGB")
    path = FOLDER / f"{name}.png"
    picture.quantize(kmeans=2).save(path, optimize=True)
    print(f"{path.name}: {path.stat().st_size / 1000:.0f} KB")


def photograph_all(page, out):
    found, address = gpulag.load_result(out), (out / "report.html").as_uri()
    # The module that is latest in the mutant, and the member that leads it most surely.
    number = found.samples.cluster[found.samples.delay_low.idxmax()]
    members = found.members[found.members.cluster == number]
    page.goto(address)
    photograph(page, "overview", "#figure-modules-overview")
    page.goto(f"{address}#cluster-{number}")
    photograph(page, "module", ".follows")
    page.goto(f"{address}#genes")
    page.fill("#names", members.symbol[members.delay_high.idxmin()])
    photograph(page, "gene", "#table-genes table")


def main():
    if (program := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        sys.exit("Chromium is not on the PATH.")
    FOLDER.mkdir(exist_ok=True)
    with TemporaryDirectory() as scratch, sync_playwright() as playwright:
        app(["demo", "--out", f"{scratch}/demo"], standalone_mode=False)
        browser = playwright.chromium.launch(
            executable_path=program, args=["--disable-background-networking"]
        )
        page = browser.new_page(viewport={"width": WIDTH, "height": 900})
        photograph_all(page, Path(scratch, "demo", "modules"))


if __name__ == "__main__":
    main()
