import base64
import io
import shlex
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
from markdown_it import MarkdownIt
from playwright.sync_api import sync_playwright

from gnngrid.harness import dataframe, leaderboard, render, run
from gnngrid.harness.cli import main
from made_up import made_up, stored
from support import write

NAMES = [
    "=SUM(A1)",
    "<script>window.hacked=1</script>",
    "_a_ & b|c",
    r"50% #1 $x$ \input{y} ~^",
    "[1] **α**--β",
    "+ plus",
]


@pytest.fixture
def rows():
    for task in ("<t>_1", "=two"):
        for place, name in enumerate(NAMES):
            for seed in range(3):
                stored(
                    "v",
                    0.9 - place / 10 + seed / 100,
                    seed,
                    {"model": {"hidden": place}},
                    label=name,
                    task=task,
                    parameters=10**place,
                )
    stored("broken", None, task="=two", reason="<b>&_\nsecond line")
    return leaderboard()


def program(request, name):
    """CI installs the programs that it needs, and may skip nothing."""
    if not (path := shutil.which(name)):
        (pytest.fail if request.config.getoption("--require-all") else pytest.skip)(f"needs {name}")
    return path


def test_csv_is_the_dataframe_and_starts_no_formula(rows):
    read, frame = pd.read_csv(io.StringIO(render(rows, "csv"))), dataframe(rows)
    assert list(read.columns) == list(frame.columns)
    pd.testing.assert_frame_equal(
        *(each[["mean", "std", "interval_low", "test/score", "n"]] for each in (read, frame))
    )
    assert list(frame.label[:6]) == NAMES
    assert list(read.label[:6]) == [f"'{NAMES[0]}", *NAMES[1:5], f"'{NAMES[5]}"]
    assert set(read.task) == {"<t>_1", "'=two"}


def test_markdown_renders_to_the_same_names(rows):
    html = MarkdownIt().enable(["table", "strikethrough"]).render(render(rows, "md"))
    page = ElementTree.fromstring(f"<body>{html}</body>")
    assert [line[1].text for line in page.find("table/tbody")] == NAMES
    assert page.find("h3").text.startswith("<t>_1: test score")
    assert page.find("table/tbody/tr/td/strong").text == "0.9100 ± 0.0100"
    assert "broken: 1 of 1 runs failed: <b>&_" in [item.text for item in page.iter("li")]


def test_latex_compiles_and_shows_the_names(rows, request):
    stored("模型", 0.5)
    assert main(["leaderboard", "-o", "table.tex"]) == 0
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}"
    Path("paper.tex").write_text(preamble + r"\begin{document}\input{table}\end{document}")
    done = subprocess.run(
        [program(request, "pdflatex"), "-halt-on-error", "paper"],
        capture_output=True,
        stdin=subprocess.DEVNULL,
    )
    assert done.returncode == 0, done.stdout
    assert b"Overfull" not in done.stdout
    text = subprocess.check_output([program(request, "pdftotext"), "-layout", "paper.pdf", "-"], text=True)
    for shown in (NAMES[0], NAMES[1], "& b|c", r"50% #1 $x$ \input{y}", "[1] **α**--β", "0.9100 ± 0.0100"):
        assert shown in text


def test_the_page_sorts_in_a_browser_and_needs_no_other_file(rows, request):
    assert main(["leaderboard", "-o", "board.html"]) == 0
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program(request, "chromium")).new_page()
        fetched, errors = [], []
        page.on("request", lambda each: fetched.append(each.url))
        page.on("pageerror", errors.append)
        page.goto(Path("board.html").resolve().as_uri())
        section = page.locator("section").nth(2)

        def names():
            return section.locator("td.name").all_text_contents()

        assert names() == [*NAMES, "broken"]
        section.get_by_role("button", name="parameters").click()
        assert names() == [*NAMES, "broken"]
        section.get_by_role("button", name="parameters").click()
        assert names() == [*NAMES[::-1], "broken"]
        assert (
            section.locator("code").first.text_content()
            == "gnngrid run -m variant=v 'task='\"'\"'=two'\"'\"'' seed=0,1,2"
        )
        assert section.locator("img").evaluate("image => image.naturalWidth") > 500
        svg = base64.b64decode(section.locator("img").get_attribute("src").partition(",")[2])
        assert set(NAMES) < set(ElementTree.fromstring(svg).itertext())
        shades = (
            page.locator("section")
            .first.locator("td:nth-child(2)")
            .evaluate_all(
                "cells => cells.map(cell => Number(getComputedStyle(cell).backgroundColor.match(/\\d+/)))"
            )
        )
        assert shades[:6] == sorted(set(shades[:6]))
        assert (page.evaluate("window.hacked"), errors) == (None, [])
        assert [url for url in fetched if not url.startswith("data:")] == [page.url]


def test_a_rows_command_gives_its_scores_again():
    run(
        "variant=gat", "variant.heads=2", "train.epochs=2", "seed=1,4", "wandb.mode=disabled", "results=first"
    )
    (row,) = leaderboard("first")
    assert (
        row.command == "gnngrid run -m variant=gat task=communities variant.heads=2 train.epochs=2 seed=1,4"
    )
    assert main([*shlex.split(row.command)[1:], "wandb.mode=disabled"]) == 0
    assert [(each.id, each.mean, each.std) for each in leaderboard()] == [(row.id, row.mean, row.std)]


def test_a_papers_table_across_tasks_in_percent(capsys):
    for task, metric in (("a", "accuracy"), ("b", "rmse")):
        for seed, score in enumerate((0.8111, 0.8311)):
            record = made_up("gcn", score, seed, task=task, metric=metric, split=3, splits=10)
            record.test = record.valid = {metric: score}
            write(record.folder("results") / "run.json", record.to_json().decode())
    assert main(["leaderboard", "--across", "--percent", "--digits", "1", "--format", "md"]) == 0
    text = capsys.readouterr().out
    assert text.count("###") == 1
    assert "| a (accuracy in %) | b (rmse) |" in text
    assert "| gcn | **82.1 ± 1.4** | **0.8 ± 0.0** |" in text
    assert "a: 2 runs on the public split 3 alone, with 1,000 test rows" in text
