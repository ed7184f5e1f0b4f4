A = "/memories/a.md"


def test_a_change_made_in_another_thread_can_be_found_and_undone(assistant):
    assistant.use("write_file", file_path=A, content="甲\n乙\n")
    assistant.use("edit_file", file_path=A, old_string="乙", new_string="丙", thread="t2")
    _, newest, removed, added, first, *_ = assistant.use("file_history", file_path=A).split("\n")
    assert newest.startswith("revision 2: edit by assistant, in another thread")
    assert (removed, added) == ("  - 乙", "  + 丙") and "in this thread" in first
    assert assistant.use("restore_file", file_path=A, revision=1).endswith("\n  - 丙\n  + 乙")
    assert assistant.fs.get(A).decode() == "甲\n乙\n"


def test_a_deleted_file_can_be_restored(assistant):
    assistant.fs.write(A, "x")
    assistant.use("delete", file_path=A)
    assert "revision 2: delete" in assistant.use("file_history", file_path=A)
    assert assistant.use("restore_file", file_path=A, revision=9).startswith(f"Error: {A} has no revision 9")
    assistant.use("restore_file", file_path=A, revision=1)
    assert assistant.fs.get(A) == b"x"


def test_a_search_without_hits_says_what_to_try(assistant):
    assert "other language" in assistant.use("search_files", query="zeppelin")
