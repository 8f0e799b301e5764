"""Runs the commands that the README and the walk-through show, and follows every link."""

import os
import re
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fedwarren.trial.demo.data import BANK_FEATURES, part_of, synthetic_people, write_csv

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


def run_script(script, folder, **variables):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "TMPDIR": str(folder)} | variables
    log = folder / "output.log"
    with log.open("w") as file:
        streams = {"stdout": file, "stderr": file}
        shell = subprocess.Popen(
            ["bash", "-euc", script], cwd=folder, env=environment, process_group=0, **streams
        )
    try:
        assert shell.wait(300) == 0, log.read_text()
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
    return log.read_text()


def write_two_banks(folder, page):
    for seed, name in enumerate(["bank_a.csv", "bank_b.csv"]):
        people = synthetic_people(500, 500 * seed, wealth=0, seed=seed)
        write_csv(folder / name, part_of(people, slice(None), ["defaulted", *BANK_FEATURES]))
    (folder / "job.yaml").write_text(blocks(page, "yaml")[0])


def python_of(page):
    return "".join(f"python <<'END'\n{code}END\n" for code in blocks(page, "python"))


@pytest.fixture(scope="module")
def readme():
    """The folder in which the README's commands have run, and what they printed."""
    commands = "".join(blocks("README.md", "sh")).replace("uv run pytest", "true")
    with tempfile.TemporaryDirectory() as name:
        write_two_banks(home := Path(name), "README.md")
        yield home, run_script(commands.replace("uv run ", "") + python_of("README.md"), home)


def test_the_readme_runs(readme):
    home, output = readme
    assert output.count("match the pooled answer") == 2
    assert re.search(r"^  C200000 +\d{3} ", output, re.M)  # the demo ends in a score
    [folder] = (home / "results" / "bank_a").glob("scorecard-*")
    assert list(pd.read_parquet(folder / "features.parquet")["feature"]) == BANK_FEATURES
    assert (folder / "report.html").exists()
    assert pd.read_csv(home / "scored.csv")["score"].between(300, 900).sum() == 500


def test_the_scorecard_page_goes_from_two_files_to_the_same_scores_in_sql(short_tmp_path):
    page = "docs/scorecard.md"
    write_two_banks(short_tmp_path, page)
    run_script("".join(blocks(page, "sh")) + python_of(page), short_tmp_path)
    first, second = map(pd.read_parquet, short_tmp_path.glob("results/bank_a/*/scores.parquet"))
    applied, selected = (
        pd.read_csv(short_tmp_path / name) for name in ("scored.csv", "from_sql.csv")
    )
    pd.testing.assert_frame_equal(applied[list(selected)], selected, check_exact=True)
    assert any(np.allclose(selected["score"], job["score"], 1e-14) for job in (first, second))


def test_the_walk_through_runs(short_tmp_path, rabbitmq_url, readme):
    # The README has run the demo already, and `.ci/run` runs it with `--out`.
    [demo] = readme[0].glob("fedwarren-demo-*")
    script = "".join(blocks("docs/walkthrough.md", "sh"))
    script = script.replace("fedwarren demo --out demo", f"ln -s {demo} demo")
    run_script(script, short_tmp_path, FEDWARREN_BROKER=rabbitmq_url)

    [alone] = (short_tmp_path / "trial" / "bank").glob("knn-*/predictions.parquet")
    apart = short_tmp_path / "bank/results/bank/scores/predictions.parquet"
    pd.testing.assert_frame_equal(pd.read_parquet(apart), pd.read_parquet(alone))
    assert [path.name for path in (short_tmp_path / "telco/results/telco/scores").iterdir()] == [
        "run.json"
    ]
    bins = [
        pd.read_parquet(short_tmp_path / f"{p}/results/{p}/bins/bins.parquet")
        for p in ("bank", "telco")
    ]
    pd.testing.assert_frame_equal(*bins)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text()):
        path, _, anchor = target.partition("#")
        linked = page.parent / path if path else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings
            ], target
