"""Fills Numba's cache on every core: `python -m tests.support.compiling`."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from fedwarren.workers.execution import job_process
from fedwarren.workers.mpc.kernels import load_kernels, modules_with_kernels

if __name__ == "__main__":
    job_process.preload(warm=False)
    # A module's kernels call each other, so they stay in one process.
    with ProcessPoolExecutor(mp_context=get_context("fork")) as pool:
        list(pool.map(load_kernels, modules_with_kernels()))
