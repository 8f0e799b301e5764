"""Temporary folders that go with the process that made them, however it ends."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# Its input ends when its parent does. The parent's other children may write for a moment longer.
_CLEANER = """
import signal, sys
for number in signal.SIGTERM, signal.SIGINT, signal.SIGHUP:
    signal.signal(number, signal.SIG_IGN)
sys.stdin.buffer.read()
import shutil, time
for pause in 0, 0.2, 2:
    time.sleep(pause)
    shutil.rmtree(sys.argv[1], ignore_errors=True)
"""


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A private folder in TMPDIR. If this process is killed, a small one of its own removes it."""
    folder = tempfile.TemporaryDirectory(prefix="fedwarren-")
    with subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", _CLEANER, folder.name],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # out of reach of a signal to our whole group
    ) as cleaner:
        try:
            with folder:
                yield Path(folder.name)
        finally:
            cleaner.kill()
