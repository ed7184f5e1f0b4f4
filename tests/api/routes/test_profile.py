import pytest


@pytest.fixture(autouse=True)
def unset(alice):
    yield
    alice.patch("/me", json={"timezone": None, "email": None})


def own(response):
    return response.json()["timezone"], response.json()["email"]


def test_each_field_is_set_kept_and_cleared_by_itself_and_only_for_the_caller(alice, bob):
    assert own(alice.get("/me")) == (None, None) and alice.get("/me").json()["default_timezone"]
    assert own(alice.patch("/me", json={"timezone": " asia/shanghai"})) == ("Asia/Shanghai", None)
    alice.patch("/me", json={"email": "林 <lin＠example.com>"})
    assert own(alice.get("/me")) == ("Asia/Shanghai", "lin@example.com") and own(bob.get("/me")) == (
        None,
        None,
    )
    assert own(alice.patch("/me", json={"timezone": ""})) == (None, "lin@example.com")


@pytest.mark.parametrize(
    ("given", "code"),
    [
        ({"timezone": "Beijing", "email": "a@example.com"}, "bad_timezone"),
        ({"timezone": "../zone.tab"}, "bad_timezone"),
        ({"timezone": "UTC", "email": "lin"}, "bad_email"),
        ({"email": "a@example.com, b@example.com"}, "bad_email"),
        ({"email": "a@example.com\nBcc: b@example.com"}, "bad_email"),
        ({"time_zone": "UTC"}, "invalid"),
    ],
)
def test_a_bad_value_is_refused_and_nothing_is_saved(alice, given, code):
    answer = alice.patch("/me", json=given)
    assert (answer.status_code, answer.json()["code"]) == (422, code)
    assert own(alice.get("/me")) == (None, None)
