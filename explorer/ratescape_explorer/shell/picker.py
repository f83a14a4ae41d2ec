"""A button that uploads one file in chunks."""

import io
from collections.abc import Callable
from typing import Any

import param
from panel.custom import JSComponent

from ratescape.data.sources import Upload, shorten
from ratescape.runtime import limits
from ratescape.runtime.errors import InputError
from ratescape_explorer.shell.text import asset
from ratescape_explorer.shell.visit import current_visit

CHUNK_BYTES = 2_000_000


class FilePicker(JSComponent):
    """The server enforces the limit and says so. Panel's inputs check in the browser alone, if at all."""

    label = param.String()

    _esm = asset("element.js", "picker.js")
    _stylesheets = [asset("colours.css", "control.css")]  # noqa: RUF012

    def __init__(
        self, on_file: Callable[[Upload], None], on_refusal: Callable[[InputError], None], **options: Any
    ) -> None:
        super().__init__(**options)
        self._on_file, self._on_refusal = on_file, on_refusal
        visit = current_visit()
        self._account = visit and visit.account
        self._file_name, self._size, self._content = "", 0, io.BytesIO()

    def _handle_msg(self, message: dict[str, Any]) -> None:
        try:
            self._take(message)
        except InputError as refusal:
            self._end(accepted=False)
            if self._account:
                self._account.stop_expecting(self)
            self._on_refusal(refusal)
            return
        if (received := self._content.tell()) < self._size:
            self._send_msg({"start": received, "stop": received + CHUNK_BYTES})
        else:
            upload = self._end(accepted=True)
            if self._account:
                self._account.keep(self, upload)
            self._on_file(upload)

    def _take(self, message: dict[str, Any]) -> None:
        if "size" in message:
            self._file_name, self._size = shorten(str(message["name"]), 255), int(message["size"])
            self._content = io.BytesIO()
            limits.UPLOAD_BYTES.check(self._size, self._file_name)
            if self._account:
                self._account.expect(self, max(self._size, 0), self._file_name)
        elif 0 < len(message["chunk"]) <= self._size - self._content.tell():
            self._content.write(message["chunk"])
        else:
            raise InputError(f"{self._file_name}: the file could not be read to its end. Choose it again.")

    def _end(self, *, accepted: bool) -> Upload:
        upload = Upload(self._file_name, self._content.getvalue())
        self._size, self._content = 0, io.BytesIO()
        self._send_msg({"accepted": accepted})
        return upload
