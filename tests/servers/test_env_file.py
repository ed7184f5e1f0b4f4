import os
from unittest import mock

import pytest

from agent.servers import load_env_file
from agent.settings import SettingsError


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(data):
        (tmp_path / ".env").write_bytes(data)
        load_env_file()

    with mock.patch.dict(os.environ):
        yield load


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_the_file_is_read_as_windows_and_others_save_it(load, encoding, newline):
    lines = ["DEEPSHELF_API_KEYS=张三:k1", "# 密钥", 'export DEEPSEEK_API_KEY = "sk-1"  # mine', ""]
    load(newline.join(lines).encode(encoding))
    assert (os.environ["DEEPSHELF_API_KEYS"], os.environ["DEEPSEEK_API_KEY"]) == ("张三:k1", "sk-1")


def test_an_exported_variable_wins_unless_it_is_empty(load):
    os.environ.update(DEEPSHELF_MODEL="exported", DEEPSEEK_API_KEY="")
    load(b"DEEPSHELF_MODEL=file\nDEEPSEEK_API_KEY=file\nDEEPSHELF_KEY=\n")
    assert (os.environ["DEEPSHELF_MODEL"], os.environ["DEEPSEEK_API_KEY"]) == ("exported", "file")
    assert "DEEPSHELF_KEY" not in os.environ


@pytest.mark.parametrize(
    "line",
    ["KEY: sk-secret", "KEY＝sk-secret", "set KEY=sk-secret", '$env:KEY="sk-secret"', 'KEY="sk-secret'],
)
def test_a_line_that_is_no_assignment_is_named_but_not_shown(load, line):
    with pytest.raises(SettingsError, match=r"Line 3 of \.env") as caught:
        load(f"DEEPSHELF_MODEL=a\n\n{line}\n".encode())
    assert "secret" not in str(caught.value)


def test_a_binary_file_is_refused(load):
    with pytest.raises(SettingsError, match="UTF-8"):
        load(b"\x00\x01\x02\xff\x00")
