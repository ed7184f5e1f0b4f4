"""All that reaches into the insides of LangGraph's local server, which `deepshelf serve` also runs.

`insides.py` names each reach, and `tests/servers/test_insides.py` fails when an upgrade changes one.
"""
