"""The server behind `ratescape serve`."""

import re
import secrets
import socket
import sys
import webbrowser
from collections.abc import Callable, Sequence
from urllib.parse import urlsplit

import panel as pn
from bokeh.settings import settings as bokeh_settings

from ratescape.runtime import limits
from ratescape.runtime.errors import InputError
from ratescape_explorer.frame import frame
from ratescape_explorer.pages import HOME, PAGES, Page
from ratescape_explorer.sign_in import SignIn, read_passwords
from ratescape_explorer.warm_up import MESSAGE, warm_up

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_ALL_INTERFACES = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}
_DEFAULT_PORTS = {"http": 80, "https": 443}
_SESSIONS = {
    # A tab has this long to connect, as a class that arrives at once is slow to, or to come back.
    "unused_session_lifetime_milliseconds": 120_000,
    "check_unused_sessions_milliseconds": 1000,  # so that a closed tab's memory is soon free
    "websocket_ping_interval": 30,  # seconds; finds the browsers that vanished without a word
}


def serve(
    address: str = "127.0.0.1",
    port: int = 5006,
    *,
    origins: Sequence[str] = (),
    password: str | None = None,
    prefix: str = "",
    show: bool = False,
) -> None:
    """Compile, then serve every page until interrupted.

    `origins` are the further names, as `host`, `host:port` or a URL, under which browsers reach the server.
    With a `password`, or the path of a JSON file of names and passwords, visitors sign in first.
    `prefix` puts every page under a path, for a proxy.
    """
    address, prefix = address.strip("[]"), _checked_prefix(prefix)
    sign_in = {"auth_provider": SignIn(read_passwords(password), prefix)} if password else {}
    limits.SERVER_MEMORY_BYTES.check(0)  # a value that is not a number is refused now
    routes = {"/": HOME, **{f"/{page.slug}": page for page in PAGES}}
    try:
        port = port or _free_port(address)
        allowed = allowed_origins([*_LOOPBACK, address or "localhost", *origins], port)
        # Bokeh's keyword for these cannot take an IPv6 address, but its setting can.
        bokeh_settings.allowed_ws_origin = [*allowed, *bokeh_settings.allowed_ws_origin()]
        print(MESSAGE, file=sys.stderr, flush=True)
        for page in PAGES:
            warm_up(page).result()
        server = pn.serve(
            {route: _opener(page) for route, page in routes.items()},
            title={route: page.window_title for route, page in routes.items()},
            address=address,
            port=port,
            prefix=prefix,
            cookie_secret=secrets.token_hex(32),
            location=False,  # we have no use for it, and it cannot parse an IPv6 address
            show=False,
            start=False,
            verbose=False,
            **sign_in,
            **_SESSIONS,
        )
    except OSError as error:
        raise InputError(f"Cannot listen on {address}, port {port}: {error.strerror}.") from None
    url = f"http://{_bracketed(_ALL_INTERFACES.get(address, address))}:{port}{prefix}/"
    print(f"ratescape is at {url} (Ctrl-C stops it)", file=sys.stderr)
    if show:
        server.io_loop.add_callback(webbrowser.open, url)
    server.run_until_shutdown()


def allowed_origins(names: Sequence[str], our_port: int) -> list[str]:
    """As browsers will send them. A name without a port gets ours and, for a proxy, the default."""
    allowed = []
    for name in names:
        host, port = _host_and_port(name)
        ports = (port,) if port else (our_port, 80)
        # Browsers leave out a default port. Bokeh then assumes 80, except after an IPv6 address.
        default = host if host.startswith("[") else f"{host}:80"
        allowed += [default if each in _DEFAULT_PORTS.values() else f"{host}:{each}" for each in ports]
    return allowed


def _host_and_port(origin: str) -> tuple[str, int | None]:
    bare_ipv6 = re.fullmatch(r"[\da-fA-F]*(:[\da-fA-F.]*){2,}", origin)
    try:
        parts = urlsplit(origin if "://" in origin else f"//{_bracketed(origin) if bare_ipv6 else origin}")
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port
        if re.fullmatch(r"[\w.:*-]+", host) and parts.scheme in ("", *_DEFAULT_PORTS):
            return _bracketed(host), port
    except ValueError:
        pass
    raise InputError(
        f"{origin!r} is not a name for this server. Give one such as laptop.local or 10.0.0.2:8080."
    )


def _bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def _checked_prefix(prefix: str) -> str:
    path = f"/{prefix.strip('/')}".rstrip("/")
    if not re.fullmatch(r"(/[\w~-][\w.~-]*)*", path, re.ASCII):
        raise InputError(
            f"The prefix must be a path of letters, digits and hyphens, such as /rates, not {prefix!r}."
        )
    return path


def _free_port(address: str) -> int:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    with socket.create_server((address, 0), family=family) as probe:
        return probe.getsockname()[1]


def _opener(page: Page) -> Callable[[], object]:
    return lambda: frame(page)  # Panel calls functions, but would display a partial
