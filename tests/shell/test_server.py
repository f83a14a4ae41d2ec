"""The options of `ratescape serve`."""

import re

import pytest
from bokeh.server.util import check_allowlist

from ratescape.runtime.errors import InputError
from ratescape_explorer.server import allowed_origins, serve
from ratescape_explorer.sign_in import read_passwords


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (None, "cannot be read: No such file"),
        (b'{"ann": ', "is not JSON"),
        (b"\xff\xfe\xfd", "is not JSON"),
        (b'{"ann": 1234}', "the password of 'ann' must be text"),
        (b'{"ann": ""}', "the password of 'ann' must be text"),
        (b'["ann"]', "must hold names and passwords"),
        (b"{}", "must hold names and passwords"),
    ],
)
def test_a_bad_password_file_is_refused_at_the_start(tmp_path, monkeypatch, content, complaint):
    monkeypatch.chdir(tmp_path)
    if content:
        (tmp_path / "class.json").write_bytes(content)
    for setting in "class.json", str(tmp_path / "class.json"):
        with pytest.raises(InputError, match=complaint):
            serve(password=setting)


def test_a_phrase_is_a_password_and_a_file_holds_several(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "class").write_text('{"ann": "1234"}', encoding="utf-8-sig")
    assert read_passwords("class") == {"ann": "1234"}
    for phrase in "slow/fast rates", "γ" * 300:
        assert read_passwords(phrase) == phrase
    with pytest.raises(InputError, match="looks like a path"):
        read_passwords("secrets/class.json")


@pytest.mark.parametrize(
    ("origin", "sent", "stranger"),
    [
        ("Teacher-Laptop.local", "teacher-laptop.local:5006", "teacher-laptop.local:81"),
        ("example.org", "example.org", "www.example.org"),
        ("http://x", "x", "y"),
        ("https://x:443/rates/", "x", "x:5006"),
        ("x:8080", "x:8080", "x"),
        ("Bücher.example", "xn--bcher-kva.example", "bucher.example"),
        ("::1", "[::1]:5006", "[::2]:5006"),
        ("[fd00::2]:80", "[fd00::2]", "[fd00::2]:5006"),
    ],
)
def test_an_origin_admits_what_browsers_send_for_it(origin, sent, stranger):
    allowed = allowed_origins([origin], 5006)
    assert check_allowlist(sent, allowed)
    assert not check_allowlist(stranger, allowed)


@pytest.mark.parametrize("origin", ["", "x:port", "x:99999", "ftp://x", "two words", "[::1", "http://"])
def test_what_is_no_origin_is_refused(origin):
    with pytest.raises(InputError, match=re.escape(f"{origin!r} is not a name")):
        serve(origins=[origin])


@pytest.mark.parametrize("prefix", ["/a b", "/rates(", "/a//b", "/../a"])
def test_what_is_no_prefix_is_refused(prefix):
    with pytest.raises(InputError, match="The prefix must be a path"):
        serve(prefix=prefix)
