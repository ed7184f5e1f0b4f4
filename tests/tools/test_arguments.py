from agent.tools import BUILT_IN


def test_every_built_in_tool_refuses_an_argument_that_it_lacks(assistant):
    results = assistant.use_together(*((name, {"append": True}) for name in BUILT_IN))
    assert len(results) == len(BUILT_IN) and all("has no argument append" in result for result in results)


def test_append_does_not_overwrite(assistant):
    assistant.use("write_file", file_path="/workspace/a.md", content="first")
    result = assistant.use("write_file", file_path="/workspace/a.md", content="second", append=True)
    assert result.startswith("Error") and "It takes: file_path, content" in result
    assert assistant.files() == {"/workspace/a.md": "first"}
