import signal
import threading

from fedwarren.commands._options import MonitorPort, WorkerConfig
from fedwarren.workers.execution.fork_server import ForkServer


def command(config: WorkerConfig, monitor_port: MonitorPort = None) -> None:
    """Run one party's daemon. Several may run on one config, as replicas."""
    # Until there is a daemon, there is nothing to reload.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    with ForkServer(warm=True) as fork_server:
        from fedwarren.workers import logs
        from fedwarren.workers.config.settings import WorkerSettings
        from fedwarren.workers.daemon import Daemon

        settings = WorkerSettings.load(config).on_port(monitor_port)
        logs.log_to_stderr(settings.name, settings.log_format)
        daemon = Daemon(settings, fork_server)

        def stop(*_: object) -> None:
            """The first signal lets a job finish, and a second hands it back at once."""
            grace = 0 if daemon.is_stopping else settings.shutdown_grace
            # A handler may interrupt the very lock that `stop` takes.
            threading.Thread(target=daemon.stop, args=[grace]).start()

        def reload(*_: object) -> None:
            threading.Thread(target=daemon.reload, args=[config]).start()

        signal.signal(signal.SIGHUP, reload)
        signal.signal(signal.SIGTERM, stop)
        signal.signal(signal.SIGINT, stop)
        daemon.serve()
