import json
from importlib.metadata import version

import pytest

from agent.servers.config import server_config
from agent.settings import SettingsError
from tests.support.servers import ROOT


def test_the_cloud_is_pinned_to_the_server_that_the_tests_run_on():
    pinned = json.loads((ROOT / "langgraph.json").read_text())["api_version"]
    assert pinned.split(".")[:2] == version("langgraph-api").split(".")[:2]


@pytest.mark.parametrize("region", ["", "eu.", "apac.", "aws."])
def test_studio_may_call_from_each_of_its_regions(solo, region):
    origin = f"https://{region}smith.langchain.com"
    response = solo.http().post("/assistants/search", json={}, headers={"origin": origin})
    assert (response.status_code, response.headers["access-control-allow-origin"]) == (200, origin)


def test_a_project_gets_our_sign_in_and_app_unless_it_names_its_own(tmp_path):
    (tmp_path / "mine.py").touch()
    config = {"graphs": {"a": {"path": "mine.py:a", "description": "Mine."}}, "http": {"disable_mcp": True}}
    (file := tmp_path / "langgraph.json").write_text(json.dumps(config), encoding="utf-8-sig")
    ours, theirs = server_config(), server_config(file)
    assert theirs["graphs"] == {"a": {"path": f"{tmp_path.as_posix()}/mine.py:a", "description": "Mine."}}
    assert (theirs["auth"], theirs["http"]) == (ours["auth"], ours["http"] | {"disable_mcp": True})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "Cannot read"),
        ("{", "not JSON"),
        ("[]", "names no graph"),
        ('{"graphs": ["a"]}', '"graphs"'),
        ('{"graphs": {"a": "./gone.py:a"}}', "gone.py, which is not in"),
        ('{"graphs": {"a": "./mine.py"}}', "FILE:NAME"),
    ],
)
def test_a_bad_project_file_is_refused_with_its_cause(tmp_path, text, cause):
    if text:
        (tmp_path / "langgraph.json").write_text(text)
    with pytest.raises(SettingsError, match=cause):
        server_config(tmp_path / "langgraph.json")
