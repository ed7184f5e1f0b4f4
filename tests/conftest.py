import os
import sys

import pytest

# Container images often forbid bytecode, and uv installs none. Each server and command that a test starts
# would then compile all that it imports, which takes several times as long as importing it.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

pytest.register_assert_rewrite("tests.support")
pytest_plugins = ["tests.support.assistant", "tests.support.servers", "tests.support.stores"]


@pytest.fixture(autouse=True)
def own_environment(monkeypatch, tmp_path):
    """No test sees the developer's keys, settings or data folder."""
    for name in list(os.environ):
        if name.startswith(("DEEPSEEK_", "DEEPSHELF_", "LANGSMITH_", "LANGCHAIN_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("DEEPSHELF_DATA_DIR", str(tmp_path / "data"))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("FAIL_ON_SKIP"):
        report.outcome, report.longrepr = "failed", f"Skipped, which FAIL_ON_SKIP forbids: {report.longrepr}"
    return report


@pytest.fixture
def anyio_backend():
    return "asyncio"
