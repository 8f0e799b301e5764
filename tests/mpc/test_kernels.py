import subprocess
import sys

SCRIPT = """
import sys
import numpy as np
from fedwarren.workers.mpc.kernels import kernel, load_kernels

@kernel("i8[::1]")
def double(numbers):
    for at in range(numbers.size):
        numbers[at] *= 2

if sys.argv[1] == "worker":
    load_kernels()
numbers = np.arange(3)
double(numbers)
print(*numbers, "numba.np.arraymath" in sys.modules)
"""


def test_a_kernel_that_a_worker_cached_runs_without_the_compiler_being_set_up(tmp_path):
    script = tmp_path / "doubling.py"
    script.write_text(SCRIPT)
    commands = [[sys.executable, script, role] for role in ("worker", "trial")]
    said = [subprocess.check_output(command, text=True) for command in commands]
    assert said == ["0 2 4 True\n", "0 2 4 False\n"]
