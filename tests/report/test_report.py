import json
import os
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from neuroevo import run
from neuroevo.runs.folder import Folder
from neuroevo.runs.reporting import report

pytestmark = pytest.mark.page
EXPERIMENTS = sorted((Path(__file__).parents[2] / "experiments").glob("*.yaml"))
NASTY = ["</script><script>alert(1)</script>", "$x^$", "_*/", "a\"b'c", "two\nlines", "=1+1", "漢字 <b>"]
SMALLEST_TEXT = """Math.min(...[...document.querySelectorAll("figure:not(.network) svg text")].map(
    text => parseFloat(getComputedStyle(text).fontSize) * Math.hypot(text.getScreenCTM().a, text.getScreenCTM().b)))"""


@pytest.fixture(scope="module")
def browser():
    if not (chromium := os.environ.get("CHROMIUM") or shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        quiet = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=chromium, args=quiet)


def check(browser, path):
    """Open a report, use it at two widths, and return its text."""
    page, trouble = browser.new_page(), []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("dialog", lambda dialog: trouble.append(dialog.message) or dialog.dismiss())
    page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))
    page.goto(path.as_uri())
    for width in (400, 1400):
        page.set_viewport_size({"width": width, "height": 900})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate(SMALLEST_TEXT) >= 8
        rows = page.locator(".network").count()
        for row in (0, rows - 1) if rows else ():
            page.select_option("#chooser", str(rows // 2))
            page.locator(f"#point-{row} use").click()
            assert [shown.get_attribute("id") for shown in page.locator(".network:visible").all()] == [f"network-{row}"]
    assert not trouble and path.stat().st_size < 3e6
    return page.locator("body").text_content()


@pytest.mark.slow
@pytest.mark.parametrize("experiment", EXPERIMENTS, ids=lambda path: path.stem)
def test_every_shipped_experiment_runs_and_reports(experiment, browser, tmp_path):
    result = run(experiment, tmp_path, ["budget={work: 0.3, evaluations: 80}", "workers=1", "seeds=[]"])
    text = check(browser, tmp_path / "report.html")
    assert all(sentence in text for sentence in result.summary.get("answer") or result.summary["verdicts"])
    assert " nan " not in " ".join(result.summary.get("answer") or result.summary["verdicts"])
    assert len(list((tmp_path / "plots").glob("*.png"))) >= 2


@pytest.mark.slow
def test_users_text_stays_text(browser, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({name: rng.choice(NASTY, 400) for name in NASTY[1:]})
    table[NASTY[0]] = np.where(rng.random(400) < 0.8, table["$x^$"], table["=1+1"])
    table.to_csv(tmp_path / "t.csv", index=False)
    run(
        {"task": {"data": tmp_path / "t.csv", "target": NASTY[0]}, "budget": {"work": 1}, "workers": 1},
        tmp_path / "out",
    )
    text = check(browser, tmp_path / "out/report.html")
    assert all(name.replace("\n", " ") in text for name in NASTY)


@pytest.mark.slow
def test_a_stopped_run_is_reported_and_its_command_repeats_it(cli, experiment, tmp_path):
    def stop(progress):
        if progress["work"] > 0.4:
            os.kill(os.getpid(), 2)

    with pytest.raises(KeyboardInterrupt):
        run(experiment, tmp_path / "out", ["budget={time: 1h}"], watch=stop)
    before = (tmp_path / "out/summary.json").read_text()
    page = Path(tmp_path, cli("report", "out").stdout.strip()).read_text()
    assert "has not finished" in page and "On 120 unseen rows" in page
    assert (tmp_path / "out/summary.json").read_text() == before
    command = shlex.split(page.split('id="command">')[1].split("<")[0])
    again = run(tmp_path / "out" / command[2], tmp_path / "again", command[6::2]).summary["search"]
    assert again["best_loss"] == json.loads(before)["search"]["best_loss"]

    (tmp_path / "customers.csv").unlink()
    assert "has not been scored" in report(Folder(tmp_path / "out")).report.read_text()
