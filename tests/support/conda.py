"""Installs servers for the tests from conda-forge, without root, once for each user."""

import asyncio
import fcntl
import os
import re
import shutil
from pathlib import Path


def install(spec):
    """The prefix that holds a package such as "rabbitmq-server=4.2.5", installed if need be."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "fedwarren-tests")
    cache.mkdir(parents=True, exist_ok=True)
    name = re.sub(r"[^\w.]+", "-", spec)
    # A prefix can't be moved into place, so a marker says that it is complete.
    prefix, marker = cache / name, cache / name / ".complete"
    with (cache / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not marker.exists():
            shutil.rmtree(prefix, ignore_errors=True)
            asyncio.run(_install(spec, prefix))
            marker.touch()
    return prefix


async def _install(spec, prefix):
    import rattler

    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], [spec], virtual_packages=machine)
    await rattler.install(records, target_prefix=prefix, show_progress=False)
