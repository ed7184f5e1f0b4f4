import platform
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = """
import mmap
from agent.servers.allocator import give_back_large_blocks

def resident():
    return int(open("/proc/self/statm").read().split()[1]) * mmap.PAGESIZE

give_back_large_blocks()
upload = b"x" * 20_000_000
del upload
before = resident()
pictures = [bytes([n]) * 2_000_000 for n in range(30)]
del pictures[:-1]
print(resident() - before)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc has the setting")
def test_large_blocks_go_back_to_the_system_when_they_are_freed():
    assert int(subprocess.check_output([sys.executable, "-c", SCRIPT], cwd=Path(__file__).parents[2])) < 10e6
