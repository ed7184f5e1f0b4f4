from importlib.metadata import requires
from types import SimpleNamespace

import pytest
from langgraph.graph import StateGraph
from packaging.requirements import Requirement

from agent.identity import user_id
from agent.servers import NoUserError, current_user, is_deployment, is_local, lock_url, run_user
from agent.settings import load_settings

STUDIO = SimpleNamespace(identity="langgraph-studio-user")
NOBODY = [None, SimpleNamespace(identity=""), SimpleNamespace(identity="local"), STUDIO]


@pytest.fixture
def inside(monkeypatch):
    def enter(variant, url="http://127.0.0.1:2024"):
        monkeypatch.setenv("LANGSERVE_GRAPHS", "{}")
        monkeypatch.setenv("LANGSMITH_LANGGRAPH_API_VARIANT", variant)
        monkeypatch.setenv("LANGGRAPH_API_URL", url)

    return enter


def test_a_library_is_no_server_and_its_user_is_local(monkeypatch):
    monkeypatch.setenv("DEEPSHELF_API_KEYS", "ann:k")
    assert (is_local(), is_deployment(), current_user()) == (False, False, "local")


@pytest.mark.parametrize(
    ("variant", "url", "local"),
    [
        ("local_dev", "http://127.0.0.1:2024", True),
        ("local_dev", "http://localhost:2024", True),
        ("local_dev", "http://[::1]:2024", True),
        ("local_dev", "http://0.0.0.0:2024", False),
        ("local_dev", "http://127.0.0.1.example.com", False),
        ("local_dev", "", False),
        ("cloud", "http://127.0.0.1:8000", False),
    ],
)
def test_only_a_development_server_on_loopback_is_local(inside, variant, url, local):
    inside(variant, url)
    assert (is_local(), is_deployment()) == (local, not local)


@pytest.mark.parametrize("user", NOBODY)
def test_an_unverified_caller_is_local_only_on_a_local_server_without_sign_in(inside, monkeypatch, user):
    inside("local_dev")
    assert run_user(user) == "local"
    inside("cloud")
    with pytest.raises(NoUserError):
        run_user(user)
    inside("local_dev")
    monkeypatch.setenv("DEEPSHELF_API_KEYS", "ann:k")
    with pytest.raises(NoUserError):
        run_user(user)


def test_a_studio_user_whom_the_cloud_verified_has_files_of_their_own(inside):
    from langgraph_sdk.auth.types import StudioUser

    inside("cloud")
    assert run_user(StudioUser("7f1c", is_authenticated=True)) == user_id("7f1c")
    with pytest.raises(NoUserError):
        run_user(StudioUser(None, is_authenticated=True))


def test_a_nested_graph_sees_the_user_of_the_run():
    inner = (
        StateGraph(dict).add_node("who", lambda _: {"user": current_user()}).set_entry_point("who").compile()
    )
    outer = StateGraph(dict).add_node("call", lambda _: inner.invoke({})).set_entry_point("call").compile()
    config = {"configurable": {"langgraph_auth_user": SimpleNamespace(identity="ann"), "user_id": "ben"}}
    assert outer.invoke({}, config) == {"user": user_id("ann")}


def test_locks_use_the_setting_or_else_the_platforms_postgres(inside, monkeypatch, database):
    monkeypatch.setenv("DATABASE_URI", database.url)
    assert lock_url(load_settings({})) is None
    inside("cloud")
    assert lock_url(load_settings({})) == database.url
    assert lock_url(load_settings({"DEEPSHELF_LOCK_URL": "postgresql://own/db"})) == "postgresql://own/db"
    monkeypatch.setenv("DATABASE_URI", ":memory:")
    assert lock_url(load_settings({})) is None


def test_an_address_of_the_platform_that_does_not_let_us_in_holds_no_locks(
    inside, monkeypatch, database, caplog
):
    inside("cloud")
    monkeypatch.setenv("DATABASE_URI", database.url.replace("postgres@", "stranger:secret@"))
    assert lock_url(load_settings({})) is None
    assert "DATABASE_URI" in caplog.text
    assert "secret" not in caplog.text
    monkeypatch.setenv("POSTGRES_URI", database.url)
    assert lock_url(load_settings({})) == database.url


@pytest.mark.parametrize("extra", ["serve", "cluster"])
def test_on_windows_a_server_comes_with_what_its_coloured_log_needs(extra):
    windows = {"sys_platform": "win32", "extra": extra}
    needs = map(Requirement, requires("deepshelf"))
    assert "colorama" in [need.name for need in needs if not need.marker or need.marker.evaluate(windows)]
