import subprocess
import sys

SCRIPT = """
import sys
import numpy as np
from fedwarren.workers.mpc.kernels import kernel

@kernel("i8[::1]")
def double(numbers):
    for at in range(numbers.size):
        numbers[at] *= 2

numbers = np.arange(3)
double(numbers)
print(*numbers, "numba.np.arraymath" in sys.modules)
"""


def test_a_cached_kernel_runs_without_the_compiler_being_set_up(tmp_path):
    script = tmp_path / "doubling.py"
    script.write_text(SCRIPT)
    said = [subprocess.check_output([sys.executable, script], text=True) for _ in range(2)]
    assert said == ["0 2 4 True\n", "0 2 4 False\n"]
