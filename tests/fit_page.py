"""Driving the fit page without a browser."""

import pytest

from input_cases import INPUTS


def send(view, role, name, content=None):
    """Play the browser's part in an upload."""
    content = (INPUTS / name).read_bytes() if content is None else content
    view.data = "own"
    button, replies = view.files.pickers[role], []
    button._send_msg = replies.append
    button._handle_msg({"name": name, "size": len(content)})
    while "start" in (asked := replies.pop()):
        button._handle_msg({"chunk": content[asked["start"] : asked["stop"]]})


def agrees_with_snippet(view):
    variables = {}
    exec(view.python(), variables)
    for expression, shown in view.shown().items():
        same = shown if isinstance(shown, str) else pytest.approx(shown, rel=1e-9, nan_ok=True)
        assert eval(expression, variables) == same, expression
