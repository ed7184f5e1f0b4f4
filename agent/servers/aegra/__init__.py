"""All that reaches into the insides of Aegra, which a cluster runs.

`insides.py` names each reach, and `tests/servers/test_insides.py` fails when an upgrade changes one.
"""
