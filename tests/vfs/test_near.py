import pytest

REAL, SPACED = "/memories/客户资料/2026年Q3（终）.md", "/memories/客户 资料/2026 年 q3 (终).md"


@pytest.fixture
def assistant(assistant):
    assistant.fs.write(REAL, "预算 100")
    return assistant


def stored(assistant):
    return sorted(entry.path for entry in assistant.fs.walk("/memories") if "AGENTS" not in entry.path)


def test_reading_and_editing_reach_the_file_that_was_meant(assistant):
    read, grepped, globbed = assistant.use_together(
        ("read_file", {"file_path": SPACED}),
        ("grep", {"pattern": "预算", "path": SPACED}),
        ("glob", {"pattern": "*.md", "path": "/memories/客户 资料"}),
    )
    assert read.endswith(f"its exact path is {REAL} @@\n预算 100") and REAL in grepped and REAL in globbed
    assert REAL in assistant.use("edit_file", file_path=SPACED, old_string="100", new_string="200")
    assert (stored(assistant), assistant.fs.load(REAL).text) == ([REAL], "预算 200")


def test_other_tools_name_the_near_match_and_change_nothing(assistant):
    for tool, arguments, meant in [
        ("write_file", {"file_path": SPACED, "content": "x"}, REAL),
        (
            "write_file",
            {"file_path": "/memories/客户 资料/new/a.md", "content": "x"},
            "/memories/客户资料/new/a.md",
        ),
        ("delete", {"file_path": SPACED}, REAL),
        ("ls", {"path": "/memories/客户 资料"}, "/memories/客户资料"),
        ("move", {"source": SPACED, "destination": "/memories/b.md"}, REAL),
        ("move", {"source": "/memories/AGENTS.md", "destination": SPACED}, REAL),
        ("search_files", {"query": "预算", "path": SPACED}, REAL),
        ("file_history", {"file_path": SPACED}, REAL),
    ]:
        answer = assistant.use(tool, **arguments)
        assert answer.startswith("Error") and f"Did you mean {meant}?" in answer, tool
    assert (stored(assistant), assistant.fs.load(REAL).text) == ([REAL], "预算 100")


def test_a_file_can_be_respelled_and_the_user_may_have_twins(assistant):
    respelled = "/memories/客户资料/2026年 Q3（终）.md"
    assistant.use("move", source=REAL, destination=respelled)
    assert stored(assistant) == [respelled]
    assistant.fs.write(REAL, "twin")
    assert assistant.use("read_file", file_path=REAL).endswith("@@\ntwin")
    assert "was not found. Check" in assistant.use("read_file", file_path=SPACED)
