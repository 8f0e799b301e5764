import re
from pathlib import Path

from fedwarren.jobs.broker.embedded_server import EmbeddedServer
from tests.support.federation import Federation

PAGE = Path(__file__).parents[2] / "docs" / "python.md"


def test_the_examples_run_and_print_what_the_page_says(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    *local, remote = re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)
    names = {}
    for example in local:
        exec(example, names)

    tables = {party: {"loans": frame} for party, frame in names["data"].items()}
    with (
        EmbeddedServer() as broker,
        Federation(tmp_path / "trial", tables, broker.url, [names["job"]]) as trial,
    ):
        trial.start()
        exec(remote, names)

    promised = re.findall(r"print\(.*\)  # (.*)", "".join([*local, remote]))
    assert len(promised) > 5
    assert capsys.readouterr().out.splitlines() == promised
    assert (tmp_path / "report.html").exists()
