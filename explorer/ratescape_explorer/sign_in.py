"""Passwords for `ratescape serve`. Panel's own sign-in loses the prefix and the page that was asked for."""

import json
import re
import secrets
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from bokeh.server.auth_provider import AuthProvider
from tornado.template import Template
from tornado.web import RequestHandler

from ratescape.runtime.errors import InputError
from ratescape_explorer.shell.text import asset

Passwords = str | Mapping[str, str]

_COOKIE = "user"  # the name that Panel reads
_DAYS_SIGNED_IN = 1
_LIKE_A_PATH = re.compile(r"(~|\.{0,2})[/\\].*|[a-z]:[/\\].*|.*\.(json|txt)", re.IGNORECASE)
_PAGE = Template(asset("login.html"))


def read_passwords(setting: str) -> Passwords:
    """One password for everyone or, if `setting` is a path, the names and passwords in that JSON file."""
    if not (_LIKE_A_PATH.fullmatch(setting) or _is_file(setting)):
        if not setting.strip():
            raise InputError("RATESCAPE_PASSWORD holds nothing but spaces.")
        return setting.strip()
    place = f"RATESCAPE_PASSWORD names the file {setting}"
    try:
        passwords = json.loads(Path(setting).expanduser().read_bytes())
    except OSError as error:
        raise InputError(
            f"RATESCAPE_PASSWORD looks like a path, but {setting} cannot be read: {error.strerror}. "
            "Correct the path, or choose a password that does not look like one."
        ) from None
    except ValueError as error:
        raise InputError(f"{place}, which is not JSON: {error}.") from None
    if not (isinstance(passwords, dict) and passwords):
        raise InputError(f'{place}, which must hold names and passwords, as in {{"ann": "a phrase"}}.')
    for name, password in passwords.items():
        if not (isinstance(password, str) and password.strip()):
            raise InputError(
                f"{place}, where the password of {name!r} must be text in quotes, and not empty."
            )
    return {name.strip(): password.strip() for name, password in passwords.items()}


def _is_file(text: str) -> bool:
    try:
        return Path(text).is_file()
    except OSError:  # a phrase too long for a name
        return False


class SignIn(AuthProvider):
    """Sends visitors without a signed cookie to `/login`, and from there to the page that they asked for."""

    def __init__(self, passwords: Passwords, prefix: str) -> None:
        self._passwords, self._prefix = passwords, prefix
        super().__init__()

    @property
    def endpoints(self) -> list[Any]:
        options = {"passwords": self._passwords, "prefix": self._prefix}
        return [("/login", _Login, options), ("/logout", _Logout, options)]

    @property
    def get_user(self) -> Callable[[RequestHandler], str | None]:
        return _user

    @property
    def get_login_url(self) -> Callable[[RequestHandler], str]:
        """Panel makes it relative to the request, which for /rates with no slash lies outside the prefix."""
        by_way_of_the_root = "./" + "../" * self._prefix.count("/") + f"{self._prefix}/login".lstrip("/")
        return lambda handler: by_way_of_the_root if handler.request.path == self._prefix else "/login"


def _user(handler: RequestHandler) -> str | None:
    name = handler.get_signed_cookie(_COOKIE, max_age_days=_DAYS_SIGNED_IN)
    return name.decode() if name else None


class _Handler(RequestHandler):
    def initialize(self, passwords: Passwords, prefix: str) -> None:
        self._passwords, self._prefix, self._cookie_path = passwords, prefix, prefix or "/"

    def _destination(self) -> str:
        """The page that was asked for, provided that it is one of ours."""
        wanted = self.get_argument("next", "")
        ours = re.fullmatch(rf"{re.escape(self._prefix)}(/\w*)?(\?[!-~]*)?", wanted, re.ASCII)
        return wanted if wanted and ours else f"{self._prefix}/"

    def _show_form(self, message: str = "") -> None:
        action = f"{self._prefix}/login?{urlencode({'next': self._destination()})}"
        self.set_header("Cache-Control", "no-store")
        self.write(_PAGE.generate(action=action, message=message))


class _Login(_Handler):
    def get(self) -> None:
        self._show_form()

    def post(self) -> None:
        name, given = self.get_body_argument("username", ""), self.get_body_argument("password", "")
        expected = self._passwords if isinstance(self._passwords, str) else self._passwords.get(name)
        if name and expected and secrets.compare_digest(given.encode(), expected.encode()):
            options: dict[str, Any] = {"path": self._cookie_path, "httponly": True, "samesite": "Lax"}
            self.set_signed_cookie(_COOKIE, name, expires_days=_DAYS_SIGNED_IN, **options)
            self.redirect(self._destination(), status=303)
        else:
            self._show_form("That name and password were not accepted.")


class _Logout(_Handler):
    def get(self) -> None:
        self.clear_cookie(_COOKIE, path=self._cookie_path)
        self._show_form("You have signed out.")
