"""A finished scorecard by command, in SQL, as a transformer and as a page."""

import hashlib
import json
import pickle
from importlib.metadata import version

import numpy as np
import pandas as pd
import pytest
import yaml

import fedwarren as api
from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.spec.documents import parse_job
from fedwarren.workers.config.policy import DatasetRule
from fedwarren.workers.report import write_report
from tests.binning.running import split
from tests.binning.test_apply_and_export import ODD_NAME, apply, awkward_loans
from tests.binning.test_apply_and_export import select as select
from tests.support.federation import fedwarren

REASONS = ["reason_1", "reason_2", "reason_3"]
MARKED = "<b>age</b>"
JOB = {
    "kind": "scorecard",
    "parties": ["a", "b"],
    "dataset": "rows",
    "test": "later",
    "id": "customer",
    "label": "bad",
    "weight": "w",
    "period": "month",
    "merge": "best",
    "shards": 2,
    "special": {"late": [-9, -7]},
    "categorical": ["rate", "branch"],
    "rules": {"income": {"missing": "nearest"}, ODD_NAME: {"merge": "none"}},
    "select": {"min_iv": 0, "top": 8},
}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """Party a's rows and results, from a job through workers."""
    folder = tmp_path_factory.mktemp("scorecard")
    frame = awkward_loans().rename(columns={"spending": "Score", "age": MARKED})
    frame = frame.assign(w=np.where(frame["bad"], 1, 4), month=frame["customer"] % 3)
    data = {}
    for party, part in zip("ab", split(frame, 2), strict=True):
        part.to_parquet(folder / f"{party}.parquet")
        part[::3].drop(columns="month").to_parquet(folder / f"{party}-later.parquet")
        data[party] = {
            "rows": folder / f"{party}.parquet",
            "later": folder / f"{party}-later.parquet",
        }
    return split(frame, 2)[0], api.run(JOB, data, out=folder / "results")["a"]


@pytest.mark.filterwarnings("ignore:Some values fall")
def test_apply_gives_the_jobs_scores_and_the_features_that_lost_most(finished):
    rows, result = finished
    features = result["coefficients"]["feature"][1:].tolist()
    assert "Score" in features and len(features) > 3
    applied, _ = apply(result.folder, rows[["customer", *features]], "--encode", "points")
    names = [name.replace("Score", "Score_points") for name in features]
    assert list(applied) == ["customer", *names, "score", *REASONS]
    assert applied["score"].tolist() == result["scores"]["score"].tolist()
    listed = result["points"].merge(result["bins"], on=["feature", "bin"])
    lost = listed.groupby("feature")["points"].max()[features] - applied[names].set_axis(
        features, axis=1
    )
    for (_, losses), given in zip(lost.iterrows(), applied[REASONS].to_numpy(), strict=True):
        worst = losses[losses > 0].sort_values(ascending=False, kind="stable").index[:3]
        assert given[pd.notna(given)].tolist() == list(worst)

    transformer = pickle.loads(pickle.dumps(result.transformer("points", reasons=True)))
    transformed = transformer.transform(rows).reset_index(drop=True)
    assert list(transformed) == list(transformer.get_feature_names_out())
    pd.testing.assert_frame_equal(transformed, applied.drop(columns="customer"), check_dtype=False)


@pytest.fixture(scope="module")
def exported(finished):
    def sql(*options):
        done = fedwarren("export", finished[1].folder, "--as", "sql", *options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return sql("--encode", "points", "--reasons"), sql("--encode", "woe", "--selected")


@pytest.mark.filterwarnings("ignore:Some values fall")
@pytest.mark.parametrize("encode", ["points", "woe"])
def test_the_sql_gives_the_same_from_the_selected_columns_alone(finished, exported, select, encode):
    rows, result = finished
    kept = result["features"].query("selected")["feature"].tolist()
    assert len(kept) < len(result["features"])
    found = select(exported[encode == "woe"], rows[["customer", *kept]])
    found = found.sort_values("customer", ignore_index=True)
    transformer = result.transformer(encode, selected_only=True, reasons=encode == "points")
    expected = transformer.transform(rows).reset_index(drop=True)
    pd.testing.assert_frame_equal(found.drop(columns="customer"), expected, check_exact=True)
    if encode == "points":
        assert found["score"].tolist() == result["scores"]["score"].tolist()


def test_the_exported_job_is_a_scorecard_with_the_same_fields(finished):
    job = yaml.safe_load(fedwarren("export", finished[1].folder, "--as", "job").stdout)
    assert parse_job(job).model_dump(exclude={"rules"}) == parse_job(JOB).model_dump(
        exclude={"rules"}
    )


def test_the_report_has_what_a_validator_signs(finished):
    result = finished[1]
    page = write_report(result.folder).read_text()
    digest = hashlib.sha256((result.folder.parents[2] / "a.parquet").read_bytes()).hexdigest()
    assert result.run["datasets"]["rows"]["sha256"] == digest
    assert result.run["software"] == f"fedwarren {version('fedwarren')}"
    figures = [
        *(f"{value:.4f}" for value in result["coefficients"]["std_error"]),
        *(f"{value:.3f}" for value in result["metrics"]["auc"]),
        *(f"{value:.1%}" for value in result["bands"]["expected_rate"]),
        *(f"{value:.1%}" for value in result["own_bins"]["event_rate"].dropna()),
        *(f"{value:.3f}" for value in result["own_features"]["difference"]),
        *(f"IV {value:.2f}" for value in result["own_periods"]["iv"]),
    ]
    for text in [digest, result.run["software"], "calibration on later", *figures]:
        assert text in page
    assert MARKED not in page and "&lt;b&gt;age" in page


def test_bins_without_a_model_have_no_points(finished):
    model = json.loads(json.dumps(finished[1].run["model"]))
    for feature in model["features"]:
        feature.pop("points", None)
    with pytest.raises(FedwarrenError, match="kind: scorecard"):
        api.BinTransformer(model, "points").transform(finished[0])


def test_a_policy_names_the_columns_that_may_be_weights():
    job, rule = parse_job(JOB), {"columns": "all", "id": "customer", "labels": ["bad"]}
    DatasetRule.model_validate(rule | {"weights": "W"}).check(job, "rows", "a")
    with pytest.raises(FedwarrenError, match="not among the `weights` of 'rows'"):
        DatasetRule.model_validate(rule).check(job, "rows", "a")
