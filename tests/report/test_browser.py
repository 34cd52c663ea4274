"""The page, driven in headless Chromium."""

import os
import shutil

import anndata
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from report.names import ANTIBODIES, CONDITION, GATE, LABELS, SAMPLES, TITLE

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("there is no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[*QUIET, "--disable-gpu", "--no-first-run"])


@pytest.fixture
def page(browser, report):
    """Fails its test on any console message, script error, dialog or request."""
    page, faults = browser.new_page(offline=True), []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda fault: faults.append(fault))
    page.on("request", lambda request: request.url.startswith((report.as_uri(), "data:")) or faults.append(request.url))
    page.goto(report.as_uri())
    expect(page.locator("#marker-plot canvas")).to_be_visible()
    yield page
    page.close()
    assert not faults


def native_calls(steps):
    parts = [anndata.read_h5ad(steps.folder / f"results/samples/{sample}.h5ad") for sample in SAMPLES]
    return pd.concat(
        {cells.obs["sample"].iloc[0]: cells.to_df("positive")[cells.obs["role"] == "native"] for cells in parts}
    )


def names_in_table(page):
    return page.locator("#antibody-table tbody tr:visible th button").all_text_contents()


def test_it_leads_with_the_answer_and_has_every_section(page, analysed):
    expect(page.locator("h1")).to_have_text("11 of 12 antibodies gave a signal above background")
    expect(page.locator(".lead")).to_contain_text("Background came from spike-in cells")
    expect(page.locator(".tiles dd").first).to_have_text(f"{len(native_calls(analysed)):,}")
    sections = ["Summary", "Antibodies", "Two-marker plot", "Populations", "Signatures", "Species", "Batch", "Model"]
    expect(page.locator("nav a")).to_have_text([*sections, "Methods"])
    assert page.eval_on_selector_all("img", "images => images.filter(image => image.naturalWidth > 100).length") == 13
    page.locator("[data-kind=failed] a").click()
    expect(page.locator("#antibody-name")).to_have_text("CD20")
    expect(page.locator("#antibody-facts")).to_contain_text("Failed")


def test_names_stay_text(page):
    assert page.title() == TITLE
    assert set(ANTIBODIES.values()) <= set(names_in_table(page))
    assert set(ANTIBODIES.values()) <= set(page.locator("select[name=x] option").all_text_contents())
    expect(page.locator("#sample-table")).to_contain_text(CONDITION)
    expect(page.locator("#gate-table")).to_contain_text(GATE)
    expect(page.locator("#antibody-plots")).to_contain_text(LABELS["CD4 T"])
    expect(page.locator("#methods-text")).to_contain_text(ANTIBODIES["CD3"])
    expect(page.locator("script")).to_have_count(2)
    expect(page.locator("u, img[src=x]")).to_have_count(0)


def test_the_table_searches_sorts_and_shows_each_antibody(page, analysed):
    shares = native_calls(analysed).mean()
    page.fill("#antibody-search", "hla dr")
    assert names_in_table(page) == ["HLA-DR"]
    page.fill("#antibody-search", "")
    page.locator("#antibody-table thead button", has_text="Positive").click()
    names = names_in_table(page)
    assert names[-1] == "CD20"
    assert shares[names[:-1]].is_monotonic_decreasing
    for row, name in zip(page.locator("#antibody-table tbody th button").all(), names, strict=True):
        row.click()
        expect(page.locator("#antibody-name")).to_have_text(name)
        expect(page.locator("#antibody-samples svg")).to_have_count(len(SAMPLES))
    page.get_by_role("button", name="CD19", exact=True).click()
    for layer in ("native", "called", "controls", "expected", "cutoff"):
        expect(page.locator(f"#antibody-samples .{layer}")).to_have_count(len(SAMPLES))


def test_the_two_marker_plot_shows_the_calls(page, analysed):
    calls = native_calls(analysed).loc["A & B"]
    page.select_option("select[name=x]", label="CD19")
    page.select_option("select[name=y]", label="HLA-DR")
    page.select_option("select[name=sample]", label="A & B")
    expect(page.locator("#marker-count")).to_have_text(f"Showing {len(calls)} cells.")
    expect(page.locator("#marker-key")).to_contain_text(
        f"CD19+ HLA-DR+: {(calls['CD19'] & calls['HLA-DR']).mean():.1%}"
    )
    page.check("input[name=controls]")
    expect(page.locator("#marker-key")).to_contain_text("Control cells")
    page.select_option("select[name=y]", label="B cell")
    expect(page.locator("#marker-plot")).to_contain_text("B cell signature score")
    for view, colour, axis, entry in [
        ("expression", "label", "CD19 expression", LABELS["NK"]),
        ("embedding", "sample", "Embedding 1", "A & B: 100.0%"),
    ]:
        page.select_option("select[name=view]", view)
        page.select_option("select[name=colour]", colour)
        expect(page.locator("#marker-plot")).to_contain_text(axis)
        expect(page.locator("#marker-key")).to_contain_text(entry)


def test_it_fits_a_phone_and_prints_whole_tables(page):
    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 400
    page.set_viewport_size({"width": 720, "height": 800})
    page.emulate_media(media="print")
    assert page.evaluate("document.documentElement.scrollWidth") <= 720
    assert page.eval_on_selector_all(".scroll", "boxes => boxes.every(box => box.scrollHeight <= box.clientHeight + 1)")
