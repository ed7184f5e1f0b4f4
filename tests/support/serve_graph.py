"""`deepshelf serve` with another graph: python serve_graph.py FILE:NAME PORT [POSTGRES REDIS]."""

import sys

from agent.cli.serve import start
from agent.servers.config import server_config
from agent.servers.start.launch import Address

if __name__ == "__main__":
    graph, port, *cluster = sys.argv[1:]
    config = server_config() | {"graphs": {"agent": graph}}
    start(config, Address("127.0.0.1", int(port)), tuple(cluster) or None, open_browser=False)
