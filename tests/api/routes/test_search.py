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
