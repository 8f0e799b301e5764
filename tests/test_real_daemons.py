"""Both jobs on public tables, through two worker processes and RabbitMQ."""

import pandas as pd
import pytest

from tests.support.federation import Federation
from tests.support.real_data import real_table
from tests.support.workloads import assert_pooled_answer


def check(folder, broker, job, frames, allow=()):
    files = {
        party: {name: folder / f"{party}-{name}.csv" for name in own}
        for party, own in frames.items()
    }
    for party, own in frames.items():
        for name, frame in own.items():
            frame.to_csv(files[party][name], index=False)
    job = job | {"parties": list(frames)}
    with Federation(folder, files, broker, [job], allow=allow) as federation:
        federation.start()
        done = federation.command("submit", federation.job_file(job), "--wait")
        assert done.returncode == 0, done.stderr
        assert_pooled_answer(
            job, frames, lambda party: federation.tables(party, done.stdout.strip())
        )


def test_binning_credit_cards_split_by_rows(tmp_path, rabbitmq_url):
    table = pd.read_csv(real_table("credit/UCI_Credit_Card.csv"), dtype={"ID": str})
    table = table.sample(frac=1, random_state=0)
    job = {"kind": "binning", "dataset": "cards", "id": "ID", "label": "default.payment.next.month"}
    frames = {"a": {"cards": table[:11_000]}, "b": {"cards": table[11_000:]}}
    check(tmp_path, rabbitmq_url, job, frames)


@pytest.mark.parametrize(
    ("name", "fields", "allow"),
    [
        ("default_credit", {"id": "id", "label": "y"}, []),
        ("motor", {"id": "idx", "label": "motor_speed", "task": "regress"}, ["neighbours"]),
    ],
)
def test_knn_with_rows_shuffled_and_a_tenth_of_each_side_removed(
    tmp_path, rabbitmq_url, name, fields, allow
):
    frames = {}
    for seed, party in enumerate(["guest", "host"]):
        table = pd.read_csv(real_table(f"fate/{name}_hetero_{party}.csv"))
        is_query = table[fields["id"]] % (len(table) // 40) == 0
        frames[party] = {
            dataset: rows.sample(frac=0.9, random_state=seed)
            for dataset, rows in {"train": table[~is_query], "query": table[is_query]}.items()
        }
    job = {"kind": "knn", "label_party": "guest", "train": "train", "query": "query", "k": 5}
    check(tmp_path, rabbitmq_url, job | fields, frames, allow)
