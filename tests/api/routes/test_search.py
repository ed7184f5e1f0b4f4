def test_search_covers_memories_and_uploads_until_they_are_forgotten(alice, folder):
    memory, upload = f"/memories/{folder}.md", f"/uploads/{folder}.txt"
    alice.put(f"/files{memory}", content="鸵鸟养殖场的预算 quokka")
    alice.put(f"/files{upload}", content="unrelated quokka")

    def search(**params):
        return alice.get("/search", params={"q": "鸵鸟 quokka"} | params).json()["hits"]

    best, second = search()
    assert (best["path"], best["line"], second["path"]) == (memory, 1, upload)
    assert "鸵鸟" in best["text"]
    assert best["score"] > second["score"]
    assert len(search(limit=1)) == 1
    alice.delete(f"/files{memory}?forget=true")
    assert [hit["path"] for hit in search()] == [upload]


def test_a_search_needs_a_query_and_a_sane_limit(alice):
    assert alice.get("/search").json()["detail"].startswith("q:")
    assert alice.get("/search?q=a&limit=0").json()["detail"].startswith("limit:")
    assert alice.get("/search?q=").json() == {"hits": []}
    assert alice.get("/search?q=a&offset=-1").json()["detail"].startswith("offset:")
    assert alice.get("/search?q=a&path=/skills").json()["code"] == "bad_path"


def test_a_search_is_narrowed_reworded_and_paged(alice, folder):
    for name, text in [("a.md", "numbat"), ("b.md", "袋食蚁兽"), ("c.md", "numbat, the")]:
        alice.put(f"/files/memories/{folder}/{name}", content=text)
    alice.put(f"/files/memories/{folder}.md", content="numbat")
    asked = {"q": "numbat", "also": ["袋食蚁兽"], "path": f"/memories/{folder}/", "limit": 2}
    first, second = (alice.get("/search", params=asked | {"offset": at}).json() for at in (0, 2))
    assert (first["more"], second["more"]) == (True, False)
    assert sorted(hit["path"][-4:] for hit in first["hits"] + second["hits"]) == ["a.md", "b.md", "c.md"]
    assert second["hits"][0]["modified"].startswith("20")
