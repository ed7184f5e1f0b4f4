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

TASK = (
    "Hand a job to a subagent. It sees the files but not this conversation, so put all that it needs in "
    "`description`. The user does not see its reply. Several can run at once. `subagent_type` is one of:\n"
    "{available_agents}"
)

TOOLS = {
    "ls": "List a folder. Folder names end in /.",
    "read_file": (
        "Read a file: `limit` lines, after skipping `offset` lines. Documents (PDF, Word, Excel, slides) "
        "come as text. The first line, between @@, is not part of the file: it tells which lines follow and "
        "the `offset` (and, inside a very long line, the `column`) from which to go on."
    ),
    "write_file": (
        "Create a file, or replace all of it. Folders are made as needed. An existing memory file must be "
        "read first; prefer edit_file for it."
    ),
    "edit_file": (
        "Replace `old_string`, copied exactly from the file, with `new_string`. It must occur once, unless "
        "`replace_all` is set. To add a line, replace a neighbouring line with itself and the new one."
    ),
    "delete": "Delete a file, or a folder with all that it holds. Only memory files can be restored.",
    "glob": "Find files by name under `path`. `*.md` matches at any depth; `research/**/*.md` from `path`.",
    "grep": (
        "Find literal, case-sensitive text (not a regular expression) in the files under `path`, optionally "
        "only in those matching `glob`. Use output_mode=content for the lines and their numbers."
    ),
    "write_todos": (
        "Replace the todo list that the user sees. Keep one item in_progress, and update the list as you go."
    ),
    "search_files": (
        "Find the passages in /memories and /uploads that best match a question or keywords, with path and "
        "line. It matches words, not meaning: if nothing fits, try synonyms or the other language."
    ),
    "file_history": "List a memory file's revisions, newest first, with what the latest ones changed.",
    "restore_file": (
        "Make an earlier revision of a memory file current again, also of a deleted file. To undo a change, "
        "restore the revision before it."
    ),
    "send_email": (
        "Send a plain-text e-mail. It always pauses for the user to approve, edit or reject it. "
        "`attachments` are paths of existing files. Tell the user what the result says."
    ),
}
