import time


class Clock:
    """Stands in for the `time` module in the modules named. All other code keeps the real one."""

    def __init__(self, monkeypatch, now, *modules):
        self.time = now
        for module in modules:
            monkeypatch.setattr(f"{module}.time", self)

    def __getattr__(self, name):
        return getattr(time, name)


def skip_two_days(monkeypatch):
    """Put the submitter's clock past the default timeout. The workers keep theirs."""
    modules = [f"fedwarren.jobs.submitter.{name}" for name in ("client", "journal", "tracker")]
    Clock(monkeypatch, lambda: time.time() + 2 * 86_400, *modules)
