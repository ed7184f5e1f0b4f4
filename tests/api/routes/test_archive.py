import io
import zipfile


def test_an_export_imports_as_another_user_with_its_history(alice, bob, folder):
    memory, upload = f"/memories/{folder}/笔记.md", f"/uploads/{folder}/blob.bin"
    for text in ("one", "two"):
        alice.put(f"/files{memory}", content=text)
    alice.put(f"/files{upload}", content=bytes(range(256)))
    exported = alice.get("/archive")
    assert exported.headers["content-disposition"].startswith("attachment;")

    # Only this test's files: other tests count on Bob not having Alice's.
    stream = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(exported.content)) as whole, zipfile.ZipFile(stream, "w") as part:
        for name in whole.namelist():
            if name == "history/index.jsonl":
                lines = whole.read(name).splitlines(keepends=True)
                part.writestr(name, b"".join(line for line in lines if folder.encode() in line))
            elif folder in name or not name.startswith(("memories/", "uploads/")):
                part.writestr(name, whole.read(name))

    assert bob.post("/archive", content=stream.getvalue()).json()["imported"] == [memory, upload]
    assert bob.get(f"/files{upload}").content == bytes(range(256))
    assert bob.get(f"/revisions{memory}").json() == alice.get(f"/revisions{memory}").json()
    assert bob.get(f"/files{memory}?revision=1").text == "one"
    assert alice.post("/archive", content=exported.content).json()["imported"] == []


def test_what_is_not_a_zip_is_refused(alice):
    for body in (b"", b"not a zip"):
        answer = alice.post("/archive", content=body)
        assert answer.status_code == 400
        assert "not a zip" in answer.json()["detail"]
