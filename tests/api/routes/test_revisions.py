from tests.support.servers import ALICE
from tests.support.turns import turn, write


def test_history_says_who_wrote_what_and_restore_adds_to_it(team, alice, thread, folder):
    path = f"/memories/{folder}.md"
    turn(team.client(ALICE), write(path, "one"), thread=thread)
    stale = alice.get(f"/files{path}").headers["etag"]
    fresh = alice.put(f"/files{path}", content="second").headers["etag"]
    assert alice.get(f"/files{path}?revision=1").text == "one"

    def restore(tag):
        return alice.post(f"/revisions{path}", json={"restore": 1}, headers={"If-Match": tag})

    assert restore(stale).status_code == 412
    assert restore(fresh).headers["etag"] == stale
    history = alice.get(f"/revisions{path}").json()
    assert all(revision.pop("at") for revision in history["revisions"])
    assert history == {
        "revisions": [
            {"id": 3, "author": "user", "thread_id": None, "operation": "restore", "size": 3},
            {"id": 2, "author": "user", "thread_id": None, "operation": "write", "size": 6},
            {"id": 1, "author": "assistant", "thread_id": thread, "operation": "write", "size": 3},
        ]
    }


def test_a_folder_names_the_deleted_files_that_can_be_restored(alice, folder):
    home = f"/memories/{folder}"
    for path in (f"{home}/a", f"{home}/deep/b", f"{home}-other/c"):
        alice.put(f"/files{path}", content="text")
        alice.delete(f"/files{path}")

    def deleted(path):
        found = alice.get(f"/revisions{path}").json()
        assert found["revisions"] == []
        return [file["path"] for file in found["deleted"]]

    assert deleted(home) == deleted(f"{home}/") == [f"{home}/deep/b", f"{home}/a"]
    assert f"{home}-other/c" in deleted("/memories/")
    assert alice.post(f"/revisions{home}/a", json={"restore": 1}).status_code == 200
    assert alice.delete(f"/files{home}/deep/b?forget=true").status_code == 204
    assert deleted(f"{home}/") == []
    assert alice.get(f"/revisions{home}/deep/b").status_code == 404


def test_a_bad_restore_is_refused_with_its_cause(alice, folder):
    url = f"/revisions/memories/{folder}"
    alice.put(f"/files/memories/{folder}", content="text")
    for answer, status, cause in [
        (alice.post(url, json={"restore": 7}), 404, "no revision 7"),
        (alice.post(url, json={"restore": True}), 422, "restore"),
        (alice.post(url, json={}), 422, "restore"),
        (alice.post(url, data={"restore": 1}), 422, "application/json"),
        (alice.get("/revisions/skills/"), 400, "only files in /memories/"),
    ]:
        assert answer.status_code == status
        assert cause in answer.json()["detail"]
