"""Rewrites the few everyday phrases that the sandbox's Python lacks, keeping every line where it was."""

import ast

PRELUDE = """
import sys as _sys

def _exit(status=None):
    raise SystemExit(str(status) if status else "")

def _print(*parts, sep=" ", end="\\n", file=None, flush=False):
    if file not in (None, _sys.stdout, _sys.stderr):
        file.write(sep.join([str(part) for part in parts]) + end)
    else:
        print(*parts, sep=sep, end=end)
"""
_NAMES = {"sys.argv": "_argv", "sys.exit": "_exit", "exit": "_exit", "__file__": "_file"}
# Files come as text whatever their encoding, and are written as UTF-8.
_TEXT_CALLS = ("open", "read_text", "write_text")
_TEXT_OPTIONS = ("encoding", "errors", "newline")


def adapt(code: str) -> str:
    try:
        tree = ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return code  # The sandbox reports it.
    lines = code.encode().splitlines(keepends=True)  # The tree counts columns in bytes.
    changes = [change for node in ast.walk(tree) for change in _changes(node)]
    for node, text in sorted(changes, key=lambda c: (c[0].lineno, c[0].col_offset), reverse=True):
        if node.lineno == node.end_lineno:
            line = lines[node.lineno - 1]
            lines[node.lineno - 1] = line[: node.col_offset] + text.encode() + line[node.end_col_offset :]
    return b"".join(lines).decode()


def _changes(node: ast.AST) -> list[tuple[ast.expr | ast.keyword, str]]:
    match node:
        case ast.Attribute(ast.Name(module), name, ast.Load()) if f"{module}.{name}" in _NAMES:
            return [(node, _NAMES[f"{module}.{name}"])]
        case ast.Name("__file__"):
            return [(node, _NAMES["__file__"])]
        case ast.Call(ast.Name("exit")):
            return [(node.func, _NAMES["exit"])]
        case ast.Call(ast.Name("print"), _, options) if any(option.arg == "file" for option in options):
            return [(node.func, "_print")]
        case ast.Call(ast.Name(name) | ast.Attribute(_, name), _, options) if name in _TEXT_CALLS:
            return [(option, "**{}") for option in options if option.arg in _TEXT_OPTIONS]
    return []
