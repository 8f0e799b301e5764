import asyncio
import os
import pickle
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier

import fedwarren
from tests.api.inputs import BINNING, halves
from tests.support.federation import Federation
from tests.support.workloads import assert_pooled_answer

KNN = {
    "kind": "knn",
    "parties": ["a", "b"],
    "label_party": "a",
    "train": "old",
    "query": "new",
    "id": "customer",
    "label": "bad",
    "scale": "none",
    "k": np.int64(3),
}
SCRIPT = """
import pandas as pd, fedwarren
print("started")
job = {"kind": "align", "parties": ["a", "b"], "dataset": "d", "id": "id"}
frames = {"a": pd.DataFrame({"id": ["007", "7"]}), "b": pd.DataFrame({"id": [7, 8], "x": [1, 2]})}
print(fedwarren.run(job, frames)["b"]["aligned"].to_dict("records"))
"""


def test_dataframes_in_give_the_pooled_answer_as_dataframes(binned):
    frames = {party: {"rows": frame} for party, frame in halves().items()}
    assert_pooled_answer(BINNING, frames, lambda party: {
        name: table.reset_index(drop=True) for name, table in binned[party].items()
    })  # fmt: skip
    assert binned["a"].run["rows"] == 1000
    assert binned["a"].folder is None


def test_binned_rows_join_the_input_by_its_index(binned):
    joined = halves()["b"].join(binned["b"]["binned"].add_suffix("_binned"))
    assert (joined.customer == joined.customer_binned).all()


def test_results_in_memory_pickle_and_write_their_report(binned, tmp_path):
    result = pickle.loads(pickle.dumps(binned["b"]))
    assert "report for b" in result.write_report(tmp_path / "b.html").read_text(encoding="utf-8")
    with pytest.raises(KeyError, match="It has: bins, features"):
        result["predictions"]


def test_knn_runs_inside_an_event_loop_and_a_thread_with_the_id_as_index():
    rng = np.random.default_rng(0)
    people = pd.DataFrame(rng.random((200, 2)), columns=["x", "z"]).rename_axis("customer")
    people["bad"] = (people.x > people.z) + 2**60
    a, b = people[["x", "bad"]], people[["z"]]
    data = {"a": {"old": a[:150], "new": a[150:]}, "b": {"old": b[:150], "new": b[150:-1]}}

    async def cell():
        return fedwarren.run(KNN, data, allow="single-features")

    results = {}
    thread = threading.Thread(target=lambda: results.update(asyncio.run(cell())))
    thread.start()
    thread.join()
    pooled = KNeighborsClassifier(3).fit(people[["x", "z"]][:150], people.bad[:150])
    predictions = results["a"]["predictions"]
    assert list(predictions.prediction[:-1]) == list(pooled.predict(people[["x", "z"]][150:-1]))
    assert predictions.loc[199, "prediction"] is pd.NA
    assert dict(results["b"]) == {}


def test_an_unguarded_script_runs_once_prints_nothing_more_and_leaves_no_file(short_tmp_path):
    (short_tmp_path / "script.py").write_text(SCRIPT)
    environment = {**os.environ, "TMPDIR": str(short_tmp_path)}
    command = [sys.executable, "script.py"]
    done = subprocess.run(
        command, cwd=short_tmp_path, env=environment, capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("started\n[{'id': 7, 'x': 1}]\n", "")
    assert list(short_tmp_path.iterdir()) == [short_tmp_path / "script.py"]


def test_files_and_frames_mix_and_kept_results_can_be_read_again(binned, tmp_path):
    frames = halves()
    frames["a"].to_csv(tmp_path / "a.csv", sep=";", index=False)
    padded = frames["b"].reindex([-1, *frames["b"].index])
    data = {"a": {"rows": {"path": tmp_path / "a.csv", "separator": ";"}}, "b": padded}
    results = fedwarren.run(BINNING, data, out=tmp_path / "out", format="csv")
    folder = tmp_path / "out" / "a" / results["a"].run["job_id"]
    assert results["a"].folder == folder
    pd.testing.assert_frame_equal(fedwarren.read_result(str(folder))["bins"], binned["a"]["bins"])
    assert results["b"]["binned"].index.equals(frames["b"].index)


def test_pandas_own_column_types_are_binned_alike_by_the_job_and_its_transformer():
    age = pd.Series(np.arange(200) % 40)
    frame = pd.DataFrame(
        {
            "band": pd.cut(age, [5, 20, 40]),
            "month": pd.period_range("2020-01", periods=2, freq="M").repeat(100),
            "sparse": pd.arrays.SparseArray(age // 30),
            "nullable": age.astype("Int64").where(age > 9),
            "flag": age > 20,
            0: [1, "x", "y", None] * 50,
        }
    )
    job = {"kind": "binning", "parties": ["a", "b"], "dataset": "d", "categorical": ["month"]}
    result = fedwarren.run(job, {"a": frame, "b": frame})["a"]
    assert list(result["bins"].query("feature == 'band'")["count"]) == [190, 150, 60]
    assert list(result["features"].missing) == [60, 0, 0, 100, 0, 100]
    pd.testing.assert_frame_equal(result.transformer("bin").transform(frame), result["binned"])


@pytest.mark.parametrize(
    ("job", "data", "message"),
    [
        (BINNING | {"bin": 5}, halves(), "Did you mean `bins`"),
        (BINNING, {"a": halves()["a"]}, "nothing for the party 'b'"),
        (BINNING, halves()["a"], "`data` must be a dict"),
        (BINNING, {"a": {"row": pd.DataFrame()}}, "no dataset 'rows'. Did you mean `row`"),
        (BINNING, halves() | {"b": np.zeros((2, 2))}, "DataFrame or a path, not ndarray"),
        (BINNING, {"a": halves()["a"], "b": pd.DataFrame({"x": [{}]})}, "neither numbers nor text"),
        (KNN, halves(), r"data\['a'\] must be \{'old': ..., 'new': ...\}"),
        (BINNING, halves() | {"b": halves()["b"].rename(columns={"job": "age"})},
         r"data\['b'\]\['rows'\]: the column name 'age' is repeated"),
        (BINNING | {"protocol": "clear"}, halves(), r"add `allow=\['reference-values'\]`"),
    ],
)  # fmt: skip
def test_a_mistake_is_named_in_the_callers_terms(job, data, message, short_tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(short_tmp_path))
    with pytest.raises(fedwarren.FedwarrenError, match=message):
        fedwarren.run(job, data)
    assert not list(short_tmp_path.iterdir())


def test_the_client_submits_to_workers_and_reads_their_results(binned, tmp_path, rabbitmq_url):
    frames = {party: {"rows": frame} for party, frame in halves().items()}
    with (
        Federation(tmp_path, frames, rabbitmq_url, [BINNING]) as federation,
        fedwarren.Client(federation.submitter_config) as client,
    ):
        unwanted = client.submit(BINNING)
        client.cancel(unwanted)
        federation.start()
        job_id = client.wait(client.submit(BINNING)).job_id
        assert [client.status(each).state for each in (unwanted, job_id)] == ["cancelled", "done"]
        stored = fedwarren.read_worker_result(federation.configs["b"], job_id)
        for result in client.result(job_id, "a"), stored:
            pd.testing.assert_frame_equal(result["bins"], binned["a"]["bins"])


def test_importing_the_package_or_its_client_loads_no_numerical_library():
    code = "import sys, fedwarren; assert 'pydantic' not in sys.modules; fedwarren.Client; "
    code += "assert not {'numpy', 'pyarrow', 'pandas'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_run_loads_sqlalchemy_only_once_its_processes_are_starting():
    code = "import sys, fedwarren; fedwarren.run; assert 'sqlalchemy' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_every_public_name_exists():
    assert [getattr(fedwarren, name).__name__ for name in dir(fedwarren)] == dir(fedwarren)
    assert not hasattr(fedwarren, "submit")
