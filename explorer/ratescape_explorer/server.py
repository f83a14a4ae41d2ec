"""The server behind `ratescape serve`."""

import secrets
import socket
import sys
from collections.abc import Callable, Sequence
from importlib.resources import files

import panel as pn

from ratescape.runtime.errors import InputError
from ratescape_explorer.pages import HOME, PAGES, Page
from ratescape_explorer.shell.frame import frame
from ratescape_explorer.shell.warm_up import MESSAGE, warm_up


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

    `origins` are the further names, as `host` or `host:port`, under which browsers reach the server.
    With a `password`, visitors sign in first. `prefix` puts every page under a path, for a proxy.
    """
    print(MESSAGE, file=sys.stderr, flush=True)
    for page in PAGES:
        warm_up(page).result()
    routes = {"/": HOME, **{f"/{page.slug}": page for page in PAGES}}
    try:
        port = port or _free_port(address)
        server = pn.serve(
            {route: _opener(page) for route, page in routes.items()},
            title={route: page.window_title for route, page in routes.items()},
            address=address,
            port=port,
            websocket_origin=_allowed([address, *origins], port),
            prefix=prefix,
            basic_auth=password,
            login_template=str(files("ratescape_explorer.shell") / "assets" / "login.html"),
            cookie_secret=secrets.token_hex(32),
            unused_session_lifetime_milliseconds=60_000,  # a class that arrives at once is slow to connect
            show=show,
            start=False,
            verbose=False,
        )
    except OSError as error:
        raise InputError(f"Cannot listen on {address}, port {port}: {error.strerror}.") from None
    print(
        f"ratescape is at http://{address}:{server.port}{server.prefix}/ (Ctrl-C stops it)", file=sys.stderr
    )
    server.run_until_shutdown()


def _free_port(address: str) -> int:
    with socket.create_server((address, 0)) as probe:
        return probe.getsockname()[1]


def _allowed(names: Sequence[str], port: int) -> list[str]:
    """A name without a port is allowed on ours, and on the default one, as behind a proxy."""
    hosts = ["localhost", "127.0.0.1", *names]
    return [*names, *(f"{host}:{port}" for host in hosts if ":" not in host)]


def _opener(page: Page) -> Callable[[], object]:
    return lambda: frame(page)  # Panel calls functions, but would display a partial
