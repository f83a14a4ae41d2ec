"""Copy link, Download and Show Python."""

from base64 import b64encode
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any

import pandas as pd
import param
from panel.custom import JSComponent

from ratescape.runtime.csv_text import csv_text
from ratescape.runtime.errors import InputError
from ratescape_explorer.shell.notice import Notice
from ratescape_explorer.shell.part import Downloads
from ratescape_explorer.shell.session import Session
from ratescape_explorer.shell.text import asset

# On a slow network, each chunk of a download shows the page that its connection is alive.
_CHUNK_BYTES = 200_000


class ShareBar(JSComponent):
    """The browser asks and the view answers, so nothing is built until it is wanted."""

    query = param.String(default=None, allow_None=True, doc="The link's query; None if there is no link.")

    _esm = asset("element.js", "share.js")
    _stylesheets = [asset("colours.css", "control.css", "share.css")]  # noqa: RUF012

    def __init__(
        self, session: Session, notice: Notice, python: Callable[[], str], downloads: Callable[[], Downloads]
    ) -> None:
        super().__init__(margin=0)
        self._session, self._notice, self._python, self._downloads = session, notice, python, downloads

    def _handle_msg(self, request: Any) -> None:
        self._session.offload(partial(self._answer, request), self._reply)

    def _answer(self, request: Any) -> list[dict[str, Any]]:
        if request == "python":
            return [{"python": self._python()}]
        files = self._downloads()
        if request == "files":
            return [{"files": list(files)}]
        name = request["file"]
        if name not in files:
            raise InputError(f"There is no {name} to download.")
        content = file_bytes(files[name]())
        chunks = (content[start : start + _CHUNK_BYTES] for start in range(0, len(content), _CHUNK_BYTES))
        return [*({"base64": b64encode(chunk).decode()} for chunk in chunks), {"file": name}]

    def _reply(self, answer: Future[list[dict[str, Any]]]) -> None:
        try:
            messages = answer.result()
        except Exception as error:
            self._notice.fail(error)
        else:
            for message in messages:
                self._session.soon(partial(self._send_msg, message))


def file_bytes(content: Any) -> bytes:
    """Bytes as they are, text as UTF-8, and a table, or its columns by title, as CSV."""
    if isinstance(content, bytes):
        return content
    return (content if isinstance(content, str) else csv_text(pd.DataFrame(content))).encode()
