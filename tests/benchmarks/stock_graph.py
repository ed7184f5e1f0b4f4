"""The stock graph, for a server to load."""

from tests.benchmarks.stacks import STOCK, graph

agent = graph(STOCK)
