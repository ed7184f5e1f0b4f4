"""A process that appends lines to one memory file, and prints each one that was acknowledged."""

import os
import signal
import sys

from agent import build_backend
from agent.vfs.file import File
from tests.support.stores import open_store

PATH = "/memories/shared.md"


def main(kind, address, name, count, fate):
    with open_store(kind, address) as store:
        fs = build_backend(store=store, user="team")
        print("ready", flush=True)
        sys.stdin.readline()
        for number in range(int(count)):
            line = f"{name}-{number}"

            def append(current, line=line, number=number):
                if fate and number == 10:
                    # In the middle of a change, with the lock held and the old text read.
                    print("holding", flush=True)
                    os.kill(os.getpid(), getattr(signal, fate))
                return File(f"{current.text}{line}\n")

            fs.change(PATH, append, "edit")
            print(line, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
