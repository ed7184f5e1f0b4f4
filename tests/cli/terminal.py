"""`deepshelf` as a process on a real pseudo-terminal."""

import os
import pty
import re
import select
import subprocess
import sys
import time
from contextlib import suppress

COMMAND = [sys.executable, "-m", "agent.cli"]
CTRL_C, CTRL_D = "\x03", "\x04"

# Makes the terminal the controlling one, so that Ctrl-C becomes a signal.
_LAUNCH = (
    "import fcntl, signal, termios; from agent.cli import main; fcntl.ioctl(0, termios.TIOCSCTTY, 0); "
    "signal.signal(signal.SIGINT, signal.default_int_handler); main(prog_name='deepshelf')"
)


class Terminal:
    def __init__(self, *arguments, env=None):
        self._master, slave = pty.openpty()
        kept = {name: value for name, value in os.environ.items() if name not in ("EDITOR", "VISUAL")}
        self._process = subprocess.Popen(
            [sys.executable, "-c", _LAUNCH, *map(str, arguments)],
            stdin=slave,
            stdout=slave,
            stderr=slave,
            env=kept | {"TERM": "xterm", "LC_ALL": "C.UTF-8", "COLUMNS": "120"} | (env or {}),
            start_new_session=True,
        )
        os.close(slave)
        self._bytes, self._seen = b"", 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        os.close(self._master)

    @property
    def screen(self):
        """All that was written, escape sequences included."""
        return self._bytes.decode(errors="replace")

    def type(self, text):
        os.write(self._master, text.encode())

    def answer(self, prompt, line):
        self.expect(prompt)
        self.type(line + "\n")

    def expect(self, pattern):
        """Waits for new output that matches."""
        deadline = time.monotonic() + 90
        while not (found := re.compile(pattern).search(self.screen, self._seen)):
            assert self._read(deadline), f"no {pattern!r} in:\n{self.screen}"
        self._seen = found.end()
        return found

    def exit_code(self):
        deadline = time.monotonic() + 90
        while self._read(deadline):
            pass
        return self._process.wait(10)

    def _read(self, deadline):
        data = b""
        if select.select([self._master], [], [], max(0, deadline - time.monotonic()))[0]:
            with suppress(OSError):  # the process has ended
                data = os.read(self._master, 65536)
        self._bytes += data
        return bool(data)
