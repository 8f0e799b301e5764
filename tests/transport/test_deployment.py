"""The compose trial's commands and the shipped broker settings, run as plain processes."""

import json
import os
import queue
import re
import socket
import ssl
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pika
import pytest
import yaml
from pika.adapters.thread_safe_connection import Channel
from pika.exceptions import ChannelClosedByBroker

from fedwarren.jobs.broker import Address, amqp, connect
from fedwarren.jobs.broker.accounts import definitions
from fedwarren.jobs.errors import transport as reasons
from tests.support.federation import PATIENCE, Worker, fedwarren
from tests.support.ports import reserved_port
from tests.support.rabbitmq import VERSION, RabbitNode
from tests.support.transport import raises
from tests.support.workloads import assert_pooled_answer

ROOT = Path(__file__).parents[2]
CONFIG = ROOT / "config" / "compose"
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
DEPLOYMENT = (ROOT / "docs" / "deployment.md").read_text()
PARTIES = ["bank_a", "bank_b"]


def make_broker_certificate(folder):
    """An authority, and a certificate for 127.0.0.1, by the commands in the docs."""
    folder.mkdir()
    [commands] = re.findall(r"```sh\n(openssl.*?)```", DEPLOYMENT, re.S)
    commands = commands.replace("DNS:broker.example.org", "IP:127.0.0.1")
    subprocess.run(["sh", "-ec", commands], cwd=folder, check=True, capture_output=True)
    return folder / "ca.pem"


@pytest.fixture(scope="module")
def new_port():
    with ExitStack() as stack:
        yield lambda: stack.enter_context(reserved_port())


@pytest.fixture(scope="module")
def trial(tmp_path_factory, new_port):
    folder, port = tmp_path_factory.mktemp("trial"), new_port()
    (folder / "broker").mkdir()
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    setup = [part.replace("/config", str(CONFIG)) for part in SERVICES["setup"]["entrypoint"]]
    for _ in range(2):  # compose runs it at every start
        url = f"amqps://127.0.0.1:{port}/fedwarren"
        subprocess.run([*setup, url], cwd=folder, env=os.environ | {"PATH": path}, check=True)

    ca_file, urls = make_broker_certificate(folder / "tls"), {}
    for file in folder.glob("*/*.yaml"):
        config = yaml.safe_load(file.read_text()) | {"ca_file": str(ca_file)}
        if "monitor" in config:
            config["monitor"]["port"] = new_port()
        file.write_text(yaml.safe_dump(config))
        urls[config["name"]] = config["broker"]
    settings = (
        (ROOT / "config" / "rabbitmq.conf")
        .read_text()
        .replace("= 5671", f"= 127.0.0.1:{port}")
        .replace("/etc/rabbitmq/definitions", str(folder / "broker"))
        .replace("/etc/rabbitmq", str(folder))
        .replace("= 1GB", "= 50MB")
    )
    with RabbitNode(settings) as node:
        yield SimpleNamespace(folder=folder, urls=urls, ca_file=ca_file, port=port, node=node)


def test_the_compose_broker_is_the_documented_and_tested_version_and_imports_likewise():
    image = SERVICES["rabbitmq"]["image"]
    assert image == f"rabbitmq:{VERSION}"
    assert image in (ROOT / "docs" / "walkthrough.md").read_text()
    assert image.replace("rabbitmq:", "RabbitMQ ") in DEPLOYMENT
    lines = (CONFIG / "rabbitmq.conf").read_text().splitlines()
    tested = (ROOT / "config" / "rabbitmq.conf").read_text().splitlines()
    assert {line for line in lines if not line.startswith("#")} <= set(tested)


def test_both_jobs_give_the_pooled_answer_over_amqps_on_least_rights_accounts(trial):
    tables = {
        party: {file.stem: pd.read_csv(file) for file in (trial.folder / party).glob("*.csv")}
        for party in PARTIES
    }
    logged = len(trial.node.log)
    with ExitStack() as stack:
        workers = {}
        for party in PARTIES:
            [_, config], home = SERVICES[party]["command"], trial.folder / party
            workers[party] = Worker(config, home / "log", cwd=home)
            stack.callback(workers[party].stop)
        for party, worker in workers.items():
            worker.wait_for("ready")
            health = SERVICES[party]["healthcheck"]["test"][2:]
            assert fedwarren(*health, cwd=trial.folder / party).returncode == 0
        for job in (CONFIG / "binning.yaml", CONFIG / "knn.yaml"):
            arguments = "submit", job, "--config", "submitter.yaml", "--wait"
            done = fedwarren(*arguments, cwd=trial.folder / "analyst")
            assert done.returncode == 0, done.stderr

            def results_of(party, job_id=done.stdout.strip()):  # noqa: B008
                folder = trial.folder / party / "results" / party / job_id
                return {file.stem: pd.read_parquet(file) for file in folder.glob("*.parquet")}

            assert_pooled_answer(yaml.safe_load(job.read_text()), tables, results_of)
    assert "access_refused" not in trial.node.log[logged:]


def test_a_member_can_write_to_another_and_put_its_own_messages_back(trial):
    arrived = queue.SimpleQueue()
    with (
        connect(trial.urls["bank_a"], ca_file=trial.ca_file) as sender,
        connect(trial.urls["analyst"], ca_file=trial.ca_file) as owner,
    ):
        sender.send(Address("analyst", "work"), b"hello")
        owner.consume(Address("analyst", "work"), arrived.put)
        arrived.get(timeout=PATIENCE).put_back(0.01)
        assert arrived.get(timeout=PATIENCE).body == b"hello"
        for missing in (Address("stranger", "work"), Address("bank_b", "undefined")):
            with raises(reasons.UNROUTABLE, party=missing.owner):
                sender.send(missing, b"hello")
        with raises(reasons.BROKER_REFUSED):
            sender.consume(Address("bank_b", "work"), print)


def test_accounts_work_where_looking_at_an_exchange_needs_the_right_to_declare_it(
    trial, monkeypatch
):
    """RabbitMQ 4.2.6 and 4.3.0 check a passive declaration as any broker checks an active one."""
    declare = Channel.exchange_declare
    monkeypatch.setattr(
        Channel, "exchange_declare", lambda self, name, **_: declare(self, name, durable=True)
    )
    arrived, own = queue.SimpleQueue(), Address("analyst", "control")
    with connect(trial.urls["analyst"], ca_file=trial.ca_file) as broker:
        broker.consume(own, arrived.put)
        broker.send(own, b"hello")
        assert arrived.get(timeout=PATIENCE).body == b"hello"
        broker.mailbox(Address("analyst", "attempt"), PARTIES).close()
        with raises(reasons.UNROUTABLE, party="stranger"):
            broker.mailbox(Address("analyst", "attempt"), ["stranger"])


TRESPASSES = {
    "consume": lambda channel: channel.basic_consume("bank_b.work", print),
    "get": lambda channel: channel.basic_get("bank_b.control"),
    "purge": lambda channel: channel.queue_purge("bank_b.work"),
    "delete": lambda channel: channel.queue_delete("bank_b.work"),
    "squat": lambda channel: channel.queue_declare("bank_b.attempt.0", exclusive=True),
    "listen in": lambda channel: channel.queue_bind("bank_a.work", "to.bank_b", "work"),
    "delete exchange": lambda channel: channel.exchange_delete("to.bank_b"),
}


@pytest.mark.parametrize("how", TRESPASSES)
def test_a_member_cannot_read_or_change_anothers_queues(trial, how):
    connection = pika.Connection(amqp.parameters(trial.urls["bank_a"], trial.ca_file))
    try:
        with pytest.raises(ChannelClosedByBroker) as caught:
            TRESPASSES[how](connection.channel())
        assert caught.value.reply_code == amqp.ACCESS_REFUSED
    finally:
        connection.close()


def test_there_is_no_guest_account_and_no_password_in_the_definitions(trial):
    with raises(reasons.BROKER_REFUSED):
        connect(f"amqps://guest:guest@127.0.0.1:{trial.port}/fedwarren", ca_file=trial.ca_file)
    text = (trial.folder / "broker" / "definitions.json").read_text()
    assert {user["name"] for user in json.loads(text)["users"]} == set(trial.urls)
    assert not any(url.split(":")[2].split("@")[0] in text for url in trial.urls.values())


def test_a_broker_is_refused_without_the_right_authority_and_host_name(trial, tmp_path):
    url = trial.urls["bank_a"]
    for other_url, ca_file in (
        (url, None),
        (url, make_broker_certificate(tmp_path / "other")),
        (url.replace("127.0.0.1", "localhost"), trial.ca_file),
    ):
        with raises(reasons.BROKER_UNTRUSTED):
            connect(other_url, ca_file=ca_file)


def test_the_documented_authority_passes_the_strict_checks_of_later_pythons(trial):
    context = ssl.create_default_context(cafile=trial.ca_file)
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    with (
        socket.create_connection(("127.0.0.1", trial.port)) as plain,
        context.wrap_socket(plain, server_hostname="127.0.0.1") as secure,
    ):
        assert secure.version() == "TLSv1.3"


def test_a_ca_file_that_is_missing_or_would_go_unused_is_an_error(trial, tmp_path):
    with raises(reasons.BAD_BROKER_SETTING):
        connect(trial.urls["bank_a"], ca_file=tmp_path / "absent.pem")
    with raises(reasons.BAD_BROKER_SETTING):
        connect(trial.urls["bank_a"].replace("amqps", "amqp"), ca_file=trial.ca_file)


def test_a_name_that_would_own_everyones_exchange_gets_no_account():
    with raises(reasons.BAD_BROKER_SETTING):
        definitions({"to": "password"}, [])


def test_a_restart_brings_back_no_old_password_and_no_removed_member(tmp_path):
    def accounts(folder, *names):
        made = fedwarren("accounts", *names, "--url", "amqp://HOST/fedwarren", "--out", folder)
        assert made.returncode == 0, made.stderr
        return [(folder / f"{name}.env").read_text().partition("=")[2].strip() for name in names]

    def log_in(url):
        connect(url.replace("HOST", f"127.0.0.1:{node.port}")).close()

    old, removed = accounts(tmp_path / "definitions", "bank", "telco")
    [new] = accounts(tmp_path / "later", "bank")
    settings = (CONFIG / "rabbitmq.conf").read_text().replace("/etc/rabbitmq", str(tmp_path))
    with RabbitNode(settings) as node:
        log_in(removed)
        node.ctl("import_definitions", tmp_path / "later" / "definitions.json")
        node.ctl("delete_user", "telco")
        node.save_queues()
        node.kill()
        node.start()
        log_in(new)
        for url in old, removed:
            with raises(reasons.BROKER_REFUSED):
                log_in(url)
