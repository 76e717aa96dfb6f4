"""The reports in real Chromium, on data whose names are hostile."""

import os
import re
import shutil

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import foreshock
from foreshock.simulate import simulate_series, staged_study, tumour_cohort

HOSTILE = ["=1+1", "<script>alert(1)</script>", r"$\frac{x$", "../a", "</script><img src=x>", "_" + "long" * 40]


def hostile(names):
    return {name: f"{HOSTILE[i % len(HOSTILE)]}{i}" for i, name in enumerate(names)}


def stages():
    expression, samples, _ = staged_study(genes=300)
    names, labels = hostile(samples.index), hostile(samples["stage"].unique())
    expression = expression.rename(hostile(expression.index)).rename(columns=names)
    samples = samples.rename(names).assign(stage=samples["stage"].map(labels).to_numpy())
    return foreshock.scan_stages(expression, samples, stage="stage", stage_order=list(labels.values()))


def series():
    table = simulate_series("network").series
    return foreshock.scan_series(table.rename(columns=hostile(table)))


def many_series():
    parts = (simulate_series("ricker", seed=i).series.assign(lake=name) for i, name in enumerate(HOSTILE))
    return foreshock.scan_series(pd.concat(parts), by="lake")


def genome():
    expression, samples, _ = tumour_cohort(tumours=9, normals=4, genes=2500)
    names = hostile(samples.index)
    expression = expression.rename(hostile(expression.index)).rename(columns=names)
    samples = samples.rename(names).replace({"subtype": hostile("ABC")})
    return foreshock.scan_genome(expression, samples, reference="type=normal", group="subtype")


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.mark.parametrize("analysis", [stages, series, many_series, genome])
def test_report(analysis, browser, tmp_path):
    result, out = analysis(), tmp_path / "out"
    report = foreshock.write_report(result, out)
    assert foreshock.load(out) == result
    assert list(tmp_path.iterdir()) == [out]
    assert (
        {file.stem for file in out.glob("figures/*.svg")} == {file.stem for file in out.glob("figures/*.png")} != set()
    )

    page, trouble = browser.new_page(viewport={"width": 380, "height": 800}), []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda happened: trouble.append(happened))
    page.on("request", lambda request: request.url.startswith((report.as_uri(), "data:")) or trouble.append(request))
    page.goto(report.as_uri())
    assert page.locator(".answer").inner_text() in " ".join(result.headline.split())
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    check_pickers(page)
    check_table(page, page.locator(".table:visible:has(input:visible):has(td:text('=1+1'))").first)
    if analysis is genome:
        check_browser(page.locator(".browser"), result)
    assert trouble == []


def check_browser(box, result):
    assert box.locator(".sample option").all_text_contents() == result.samples.index.tolist()
    pictures = set()
    for sample in result.tumours[[1, -1]]:
        gene = result.log_ratios[sample].idxmax()
        box.locator(".sample").select_option(index=result.samples.index.get_loc(sample))
        box.locator("input").fill(gene.upper())
        name, ratio, dosage = re.fullmatch(
            r"(.*), chromosome .* ratio (.*), over-expressed; dosage (.*)", box.locator("output").inner_text()
        ).groups()
        assert name == gene
        assert float(ratio) == pytest.approx(result.log_ratios.loc[gene, sample], abs=0.1)
        assert float(dosage) == pytest.approx(result.dosage.loc[gene, sample], abs=0.02)
        assert box.locator(".chromosome").input_value() == result.genes.loc[gene, "chromosome"]
        pictures.add(box.locator("canvas").evaluate("canvas => canvas.toDataURL()"))
    assert len(pictures) == 2


def check_pickers(page):
    for picker in page.locator(".picker").all():
        last = picker.locator("option").count() - 1
        picker.locator("select").select_option(index=last)
        assert [item.is_visible() for item in picker.locator(".item").all()] == [False] * last + [True]


def check_table(page, table):
    column = table.locator("th").evaluate_all("cells => cells.findLastIndex(cell => cell.className == 'number')")
    for descending in (False, True):
        table.locator("th button").nth(column).click()
        titles = table.locator(f"td:nth-child({column + 1})").evaluate_all("cells => cells.map(cell => cell.title)")
        values = [float(title) for title in titles if title]
        assert values == sorted(values, reverse=descending)
    table.locator("input").fill("=1+1")
    rows = table.locator("tbody tr").all_inner_texts()
    assert rows
    assert all("=1+1" in row for row in rows)
    with page.expect_download() as started:
        table.locator(".download").click()
    text = started.value.path().read_text()
    assert "'=1+1" in text
    assert not [cell for cell in text.replace("\n", "\t").split("\t") if cell.startswith("=")]
