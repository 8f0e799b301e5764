import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from urllib.parse import unquote, urlencode

import numpy as np
import pandas as pd
import pytest

from fedwarren.workers.report import write_report
from tests.report.results import binning_folder, knn_folders

NAMES = [
    "<script>alert(1)</script>",
    '"><img src=x onerror=alert(1)>',
    "</text></svg><iframe>",
    r"$\frac{a}{$ & {{ 7 * 7 }} &lt;",
    "北京市朝阳区的客户年收入（元）",  # noqa: RUF001
    "الدخل السنوي",
    "W" * 200,
]
VIEWS = [f"{page} {width}" for page in ("binning", "knn", "regress") for width in (1280, 360)]
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--allow-file-access-from-files",
]


def chromium():
    found = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if found is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("no Chromium on PATH")
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    return [found, *FLAGS, *["--no-sandbox"] * is_root]


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    """What Chromium made of each report, wide and narrow."""
    browser, out = chromium(), tmp_path_factory.mktemp("browser")
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({name: rng.choice(NAMES, 20_000) for name in NAMES})
    frame["amount"] = rng.normal(-1e7, 1e6, len(frame))
    frame["<marquee>"] = (frame[NAMES[0]] == NAMES[1]) | (frame.amount > -9e6)
    job = {"label": "<marquee>", "special": {NAMES[0]: [NAMES[2]]}}
    folders = {
        "binning": binning_folder(out / "binning", frame, **job),
        "knn": knn_folders(out / "knn", rng.choice(NAMES, 300))["bank"],
        "regress": knn_folders(out / "regress", rng.normal(0, 1e5, 300), task="regress")["bank"],
    }
    pages = urlencode({name: write_report(folder).as_uri() for name, folder in folders.items()})
    address = f"{Path(__file__).with_name('probe.html').as_uri()}?{pages}"
    command = [*browser, f"--user-data-dir={out / 'profile'}", "--dump-dom", address]
    dumped = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    return json.loads(unquote(re.search("<html>(.*)</html>", dumped)[1]))


@pytest.mark.parametrize("view", VIEWS[:4])
def test_markup_in_names_stays_text(seen, view):
    page = seen[view]
    assert not {"img", "iframe", "marquee"} & set(page["tags"])
    assert not [name for name in page["attributes"] if name.startswith("on")]
    assert page["scripts"] == 1
    for name in NAMES:
        assert (name if "binning" in view else name[:10]) in page["text"]


@pytest.mark.parametrize("view", VIEWS)
def test_the_page_and_its_charts_fit_the_window(seen, view):
    page = seen[view]
    assert page["overflow"] == 0
    assert page["clippedLabels"] == []
    assert len(page["chartWidths"]) == {"binning": 16, "knn": 0, "regress": 1}[view.split()[0]]
    assert all(width > 280 for width in page["chartWidths"])


def test_the_filter_narrows_the_ranking_and_the_sections_together(seen):
    page = seen["binning 1280"]
    assert page["searched"] == [[NAMES[3]]] * 2
    assert [set(names) for names in page["kept"]] == [{NAMES[0], "amount"}] * 2
