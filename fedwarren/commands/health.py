from fedwarren.commands._options import MonitorPort, WorkerConfig
from fedwarren.jobs.errors import FedwarrenError, Reason
from fedwarren.jobs.errors.service import BAD_SETTING, NOT_WELL

ANSWER_SECONDS = 5


def command(config: WorkerConfig, monitor_port: MonitorPort = None) -> None:
    """Ask the worker on this machine whether it is connected and able to take jobs."""
    from http.client import HTTPConnection, HTTPException

    from fedwarren.workers.config.settings import WorkerSettings

    monitor = WorkerSettings.load(config).on_port(monitor_port).monitor
    if monitor is None:
        raise FedwarrenError(BAD_SETTING, f"{config} has no `monitor`. Add one, with a `port`.")
    host = "127.0.0.1" if monitor.host == "0.0.0.0" else monitor.host
    try:
        connection = HTTPConnection(host, monitor.port, timeout=ANSWER_SECONDS)
        connection.request("GET", "/health")
        answer = connection.getresponse().read(100).decode(errors="replace").strip()
    except (OSError, HTTPException) as error:
        detail = f"No worker answers on {host}:{monitor.port} ({error}). Check that it is running."
        raise FedwarrenError(NOT_WELL, detail) from None
    if answer != "ok":
        reason = Reason.by_code.get(answer)
        why = FedwarrenError(reason).public() if reason else "See its log."
        raise FedwarrenError(NOT_WELL, f"The worker is not well: {answer}. {why}")
    print(answer)
