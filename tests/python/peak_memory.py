"""The memory that some code takes, measured in a process of its own."""

import subprocess
import sys


def peak_growth(setup, code):
    """The bytes by which `code` raises the peak of a process that has imported torch and mcdrop and run `setup`."""
    program = f"""import torch, mcdrop
peak = lambda: int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024
{setup}
before = peak()
{code}
print(peak() - before)"""
    return int(subprocess.check_output([sys.executable, "-c", program]))
