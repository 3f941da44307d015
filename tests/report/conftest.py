"""Results to draw, and a browser that fails a test on any error, dialogue or request."""

import shutil
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

import gpulag
from gpulag.results.modules import Modules
from support.experiments import HOSTILE, stress_response


@pytest.fixture(scope="session")
def hostile_cube():
    planted = gpulag.simulate(genes=150, cluster_genes=[12, 100, 30]).cube
    samples = tuple(f"{HOSTILE} {at}" for at in range(8))
    return replace(planted, genes=tuple(f"={HOSTILE}{at}" for at in range(150)), samples=samples)


@pytest.fixture(scope="session")
def experiment():
    return stress_response()


@pytest.fixture(scope="session")
def clustering(experiment, tmp_path_factory):
    sets = tmp_path_factory.mktemp("sets") / "sets.gmt"
    lines = [
        ["GO:0034605", "heat shock", *experiment.genes[:150]],
        ["GO:0040007", "growth", *experiment.genes[250:290]],
    ]
    sets.write_text("\n".join(map("\t".join, lines)))
    return gpulag.cluster(experiment, 2, gene_sets=sets)


@pytest.fixture(scope="session")
def rhythm():
    """A module with known delays. Three members are early, and a fourth only seems so."""
    times, delays = np.arange(0, 24, 2), np.r_[-6, -5, -4, -1.1, np.zeros(35), 7]
    scales = np.r_[np.ones(37), -1, -1, 1]

    def wave(time):
        return np.cos(2 * np.pi * (time - 8) / 24)

    values = scales[:, None, None] * wave(times - delays[:, None, None]) + np.c_[[5, 9]]
    cube = gpulag.Cube.from_array(
        values, samples=["liver", "lung"], times=[f"ZT{each}" for each in times]
    )
    found = gpulag.mine(cube, min_genes=40, min_samples=2)
    members = {
        "cluster": 1, "gene": cube.genes, "row": range(40), "start": 0, "lag": 0, "scale": scales,
        "sign_unclear": np.arange(40) == 38,
        "delay": delays, "delay_low": delays - 1, "delay_high": delays + 1,
    }  # fmt: skip
    about = {
        "cluster": [1],
        "n_genes": 40,
        "length": 12,
        "samples": "liver;lung",
        "p_value": 1e-300,
    }
    template = {"cluster": 1, "sample": "liver", "time": times, "value": wave(times)}
    parameters = found.run["parameters"] | {"period": 24, "fdr": 0.05}
    run = found.run | {"command": "modules", "parameters": parameters}
    tables = (pd.DataFrame(each) for each in (about, members, template))
    return Modules(*tables, run=run, stored=found.stored)


@pytest.fixture(scope="module")
def page():
    if (program := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        pytest.skip("Chromium is not on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program, args=["--disable-background-networking"]
        )
        yield browser.new_page(permissions=["clipboard-read", "clipboard-write"])


@pytest.fixture(scope="module")
def reports(page, tmp_path_factory):
    """Each result's report is written once and stays open, since Plotly is slow to start."""
    trouble, local = [], ("data:", "blob:", tmp_path_factory.getbasetemp().as_uri())
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: trouble.append(what))
    page.on("request", lambda sent: sent.url.startswith(local) or trouble.append(sent))

    @cache
    def address(result):
        out = tmp_path_factory.mktemp("result")
        result.save(out)
        return (out / "report.html").as_uri()

    return address, trouble


@pytest.fixture
def open_report(page, reports):
    address, trouble = reports
    trouble.clear()

    def show(result, view="#top"):
        page.goto(address(result) + view)
        page.wait_for_selector("body[data-ready]")
        shown = {"#top": "#overview"}.get(view, f"#table-{view[1:]}-members")
        page.wait_for_selector(shown)
        return page

    yield show
    assert not trouble
