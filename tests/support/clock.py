import time


class Clock:
    """Stands in for the `time` module in the modules named. All other code keeps the real one."""

    def __init__(self, monkeypatch, now, *modules):
        self.time = now
        for module in modules:
            monkeypatch.setattr(f"{module}.time", self)

    def __getattr__(self, name):
        return getattr(time, name)
