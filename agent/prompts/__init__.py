"""What the model is told. Together with the tool schemas it must stay short: it is sent with every call."""

from importlib.resources import files


def _read(name: str) -> str:
    return files(__name__).joinpath(f"{name}.md").read_text(encoding="utf-8").strip()


ROLE = _read("role")
RULES = _read("rules")
BRIEF = _read("brief")
SUMMARY = _read("summary")

# Headings only: the first fact is then an addition, which keeps the prompt cache.
FIRST_MEMORY = "# About the user\n"

BRIEF_DESCRIPTION = (
    "Condenses material to five lines and saves them in /workspace/brief.md. "
    "Give it the paths to read, or the text itself."
)
