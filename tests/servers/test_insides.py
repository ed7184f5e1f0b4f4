"""Fails when an upgrade changes a private part of a server that we use.

Read what changed, mend `agent/servers/` if need be, and then run: UPDATE_SNAPSHOT=1 pytest THIS_FILE
"""

import ast
import hashlib
import json
import os
import sysconfig
from pathlib import Path

import pytest

from agent.servers.aegra import insides as aegra
from agent.servers.local import insides as local
from tests.support.servers import CLUSTER_PYTHON, needs_cluster

SNAPSHOT = Path(__file__).with_name("insides.snapshot.json")


def names_in(module):
    values = [
        value for name, value in vars(module).items() if name.isupper() and isinstance(value, str | tuple)
    ]
    names = [name for value in values for name in ([value] if isinstance(value, str) else value)]
    return [name for name in names if ":" in name]


def source_of(name, packages):
    """The text that defines, assigns or imports it. Importing a server would need it to be running."""
    module, _, path = name.partition(":")
    place = packages / module.replace(".", "/")
    file = place / "__init__.py" if place.is_dir() else place.with_suffix(".py")
    lines = file.read_text(encoding="utf-8").splitlines()
    node = ast.parse("\n".join(lines))
    for part in path.split("."):
        node = next((child for child in node.body if part in bound_by(child)), None)
        assert node, f"{name} is gone."
    return "\n".join(lines[node.lineno - 1 : node.end_lineno])


def bound_by(node):
    if isinstance(node, ast.ImportFrom):
        return [alias.name for alias in node.names]
    targets = getattr(node, "targets", None) or [getattr(node, "target", None)]
    return [getattr(node, "name", None), *(getattr(target, "id", None) for target in targets)]


def check(server, module, packages):
    found = {
        name: hashlib.sha256(source_of(name, packages).encode()).hexdigest()[:12] for name in names_in(module)
    }
    known = json.loads(SNAPSHOT.read_text())
    if os.environ.get("UPDATE_SNAPSHOT"):
        known[server] = found
        SNAPSHOT.write_text(json.dumps(known, indent=2, sort_keys=True) + "\n")
    assert found == known[server]


@pytest.mark.slow
def test_the_local_servers_insides_are_as_they_were_read():
    assert local.are_known()
    check("local", local, Path(sysconfig.get_path("purelib")))


@pytest.mark.slow
def test_aegras_insides_are_as_they_were_read():
    needs_cluster()
    [packages] = CLUSTER_PYTHON.parents[1].glob("lib/python*/site-packages")
    check("aegra", aegra, packages)
