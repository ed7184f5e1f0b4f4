"""`deepshelf serve` as a newcomer starts it: no key, no sign-in."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.servers import Server, environment, serve
from tests.support.services import free_port
from tests.support.turns import eventually, unique

pytestmark = pytest.mark.slow

STUDIO = "https://smith.langchain.com"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("数据 folder")


@pytest.fixture(scope="module")
def server(folder):
    with serve({}, folder) as server:
        yield server


def typed(client, thread, line):
    state = client.runs.wait(thread, "agent", input={"messages": [{"role": "user", "content": line}]})
    return state["messages"][-1]["content"]


def refusal(folder, *options, env=None):
    command = [
        sys.executable,
        "-m",
        "agent.cli",
        "serve",
        "--no-browser",
        "--port",
        str(free_port()),
        *options,
    ]
    env = environment({"DEEPSHELF_DATA_DIR": folder} | (env or {}))
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=120)
    assert done.returncode == 1
    [line] = (done.stdout + done.stderr).splitlines()
    return line


def test_it_starts_with_a_few_lines_that_say_how_to_set_the_key(server, folder):
    start, _, _ = eventually(lambda: "/docs" in server.log and server.log).partition("/docs")
    assert len(start.splitlines()) <= 6
    for fact in (f"{server.url}/ui", "console", "DEEPSEEK_API_KEY", str(folder)):
        assert fact in start


def test_studio_sees_the_local_users_threads_and_files(server):
    client, text = server.client(), unique()
    thread = client.threads.create()["thread_id"]
    typed(client, thread, f"write_file /memories/studio.md {text}")
    studio = server.http()
    studio.headers.update({"origin": STUDIO, "x-auth-scheme": "langsmith", "sec-fetch-site": "cross-site"})
    item = studio.get("/store/items", params={"namespace": "users.local.memories", "key": "/studio.md"})
    assert item.json()["value"]["content"] == text
    assert item.headers["access-control-allow-origin"] == STUDIO
    assert thread in studio.post("/threads/search", json={}).text
    preflight = {"access-control-request-method": "POST", "access-control-request-headers": "x-auth-scheme"}
    assert studio.options("/threads", headers=preflight).status_code == 200


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "https://example.com"},
        {"origin": "null"},
        {"origin": f"{STUDIO}.example.com"},
        {"origin": "http://127.0.0.1:1"},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
        {"host": "rebound.example.com", "origin": "http://rebound.example.com"},
        {"host": "127.0.0.1.example.com"},
        {"x-forwarded-for": "192.0.2.1"},
    ],
)
def test_no_other_site_reads_or_drives_it(server, headers):
    http, title = server.http(), unique()
    # As a form would send it: a browser asks no permission for text/plain.
    body = f'{{"metadata": {{"title": "{title}"}}}}'
    made = http.post("/threads", content=body, headers=headers | {"content-type": "text/plain"})
    shown = http.get("/files/memories/", headers=headers)
    assert (made.status_code, shown.status_code) == (403, 403)
    assert "access-control-allow-origin" not in shown.headers
    assert server.client().threads.search(metadata={"title": title}) == []


def test_its_own_page_drives_it_and_any_link_may_open_the_page(server):
    http = server.http()
    assert http.post("/threads", json={}, headers={"origin": server.url}).status_code == 200
    link = {"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"}
    assert http.get("/ui", headers=link, follow_redirects=True).status_code == 200
    assert http.get("/ui", headers=link | {"sec-fetch-dest": "iframe"}).status_code == 403


def test_threads_deleted_at_once_take_no_other_thread_along(server):
    client, title = server.client(), unique()
    threads = [client.threads.create(metadata={"title": title})["thread_id"] for _ in range(40)]
    with ThreadPoolExecutor(20) as pool:
        list(pool.map(client.threads.delete, threads[::2]))
    left = client.threads.search(metadata={"title": title}, limit=100)
    assert {thread["thread_id"] for thread in left} == set(threads[1::2])


def test_deleting_a_run_undoes_it_in_its_thread_but_not_in_a_copy(server):
    client = server.client()
    thread = client.threads.create()["thread_id"]
    typed(client, thread, "write_file /workspace/a.md first")
    typed(client, thread, "write_file /workspace/b.md second")
    copy = client.threads.copy(thread)["thread_id"]
    client.runs.delete(thread, client.runs.list(thread)[0]["run_id"])
    assert list(client.threads.get_state(thread)["values"]["files"]) == ["/workspace/a.md"]
    assert "second" in typed(client, copy, "read_file /workspace/b.md")


def test_it_opens_the_page_and_stops_quietly_on_ctrl_c(tmp_path):
    browser, opened, port = tmp_path / "browser", tmp_path / "opened", free_port()
    browser.write_text(f'#!/bin/sh\necho "$1" > "{opened}"\n')
    browser.chmod(0o700)
    command = [sys.executable, "-m", "agent.cli", "serve", "--port", str(port)]
    with Server(command, port, {"BROWSER": browser}, tmp_path) as server:
        assert eventually(lambda: opened.exists() and opened.read_text()) == f"{server.url}/ui\n"
        before = server.log
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(60) == 0
        assert server.log == before


def test_a_second_server_on_the_folder_is_refused(server, folder):
    assert f"Another server is using {folder}" in refusal(folder)
    assert server.http().post("/threads", json={}).status_code == 200


def test_a_busy_port_is_refused(server, tmp_path):
    assert "--port" in refusal(tmp_path, "--port", server.url.rpartition(":")[2])


def test_a_damaged_database_is_named_and_left_alone(tmp_path):
    (tmp_path / "store.sqlite").write_text("not a database " * 100)
    assert "store.sqlite" in refusal(tmp_path)
    assert (tmp_path / "store.sqlite").read_text() == "not a database " * 100


def test_a_bad_setting_in_the_env_file_is_named(tmp_path):
    (tmp_path / ".env").write_text("DEEPSHELF_STORAGE=cloud\n", encoding="utf-16")
    assert "DEEPSHELF_STORAGE" in refusal(tmp_path)


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (["--host", "0.0.0.0"], "DEEPSHELF_API_KEYS"),
        (["--postgres", "postgresql:///db"], "--redis"),
        (["--postgres", "postgresql:///db", "--redis", "redis:///0"], "deepshelf[cluster]"),
    ],
)
def test_what_cannot_start_says_what_to_do_in_one_line(tmp_path, options, advice):
    assert advice in refusal(tmp_path, *options)
