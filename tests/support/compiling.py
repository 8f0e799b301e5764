"""Fills Numba's cache on every core: `python -m tests.support.compiling`."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

from fedwarren.workers.execution import job_process
from fedwarren.workers.mpc import kernels


def compile_module(module):
    """A module's kernels call each other, so they stay in one process."""
    for compiled, signature in kernels._kernels:
        if compiled.__module__ == module:
            compiled.compile(f"({signature},)")


if __name__ == "__main__":
    job_process.preload(warm=False)
    modules = dict.fromkeys(compiled.__module__ for compiled, _ in kernels._kernels)
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("fork")) as pool:
        list(pool.map(compile_module, modules))
