"""Each repair to Panel and Bokeh, and the way back to a page from another thread."""

import asyncio
import gc
import json
import math
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from types import SimpleNamespace

import holoviews as hv
import panel as pn
import panel.io.document as panel_document
import pytest
from bokeh.core.properties import validate, value
from bokeh.document import Document
from bokeh.document.callbacks import invoke_with_curdoc
from bokeh.io import curdoc
from bokeh.models import DataRange1d, Plot, Quad
from bokeh.util.token import get_token_payload
from tornado.httpclient import AsyncHTTPClient
from tornado.websocket import websocket_connect

from browsing import free_port
from ratescape.runtime.threads import parallel_map, stop_when
from ratescape_explorer.plots import style  # noqa: F401 (loads the Bokeh backend)
from ratescape_explorer.shell.controls import button
from ratescape_explorer.shell.session import Session
from ratescape_explorer.shell.text import html


def run(coroutine):
    """On a thread of its own, since Playwright keeps an event loop running on the main one."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, asyncio.wait_for(coroutine, 30)).result()


@pytest.mark.skipif(not hasattr(panel_document, "_WRITE_MSGS"), reason="Panel 1.12 has another queue")
def test_new_text_is_all_that_a_pane_sends():
    document, pane, changed = Document(), html("<p>Old</p>"), []
    document.add_root(model := pane.get_root(document))
    document.on_change(lambda event: changed.append(event.attr))
    stylesheets = model.stylesheets
    pane.object = "<p>New</p>"
    assert changed == ["text"] and "New" in model.text and model.stylesheets is stylesheets


def test_a_message_queued_during_a_write_is_sent(monkeypatch):
    class Connection:
        _socket, protocol = None, SimpleNamespace(create=lambda kind, events: events)

    document, connection, sent = Document(), Connection(), []

    async def write(message):
        sent.append(message)
        if message == "progress":  # the result's turn on the event loop comes just before the write ends
            await asyncio.sleep(0)
            panel_document.schedule_write_events(document, [connection], "result")

    async def main():
        before = asyncio.all_tasks()
        panel_document.schedule_write_events(document, [connection], "progress")
        while others := asyncio.all_tasks() - before:
            await asyncio.wait(others)

    monkeypatch.setitem(panel_document.extra_socket_handlers, type(None), lambda _, msg: [write(msg)])
    run(main())
    assert sent == ["progress", "result"]


def test_an_exception_in_a_closed_tab_does_not_stop_others_drawing():
    document = Document()
    try:
        invoke_with_curdoc(document, lambda: 1 / 0)
    except ZeroDivisionError:
        del document
    gc.collect()
    assert len(hv.render(hv.Curve([1, 2])).renderers) == 1


def test_another_thread_does_not_draw_in_the_current_visitors_document():
    document, seen = Document(), []

    def callback():
        with ThreadPoolExecutor(1) as thread:
            seen.extend([curdoc(), thread.submit(curdoc).result()])

    invoke_with_curdoc(document, callback)
    assert [each is document for each in seen] == [True, False]


async def send_event(socket, name, **values):
    """As a browser does, and wait until the server has taken it."""
    event = {"type": "event", "name": name, "values": {"type": "map", "entries": list(values.items())}}
    patch = {"events": [{"kind": "MessageSent", "msg_type": "bokeh_event", "msg_data": event}]}
    return await ask(socket, "PATCH-DOC", patch, '"OK"')


async def ask(socket, kind, content, answer):
    for part in {"msgid": "1", "msgtype": kind}, {}, content:
        await socket.write_message(json.dumps(part))
    received = ""
    while answer not in received:
        received += await socket.read_message()
    return received


@asynccontextmanager
async def served(*, drawn=True):
    """A page on this event loop, with its `session`, and a way to `connect` as a browser does."""
    port, page = free_port(), SimpleNamespace()

    def build():
        page.session, page.document = Session(), pn.state.curdoc
        page.button = button("Before", lambda: page.button.param.update(label="After"))
        return page.button

    async def connect():
        await AsyncHTTPClient().fetch(f"http://127.0.0.1:{port}/?bokeh-session-id=one")
        page.token = page.document.session_context.session.token
        socket = await websocket_connect(f"ws://127.0.0.1:{port}/ws", subprotocols=["bokeh", page.token])
        for _ in "header", "metadata", "content":
            await socket.read_message()
        await ask(socket, "PULL-DOC-REQ", {}, '"roots"')
        return socket

    server = pn.serve(build, port=port, address="127.0.0.1", show=False, start=False, verbose=False)
    server.start()
    try:
        page.connect, page.socket = connect, await connect()
        if drawn:
            await send_event(page.socket, "document_ready")
        yield page
    finally:
        server.stop(wait=False)


def test_a_button_works_before_the_whole_page_is_drawn():
    async def main():
        async with served(drawn=False) as page:
            model = {"id": page.document.roots[0].id}
            received = await send_event(page.socket, "data_event", model=model, data="click")
            while '"After"' not in received:
                received += await page.socket.read_message()
            assert page.button.label == "After"

    run(main())


def test_a_returning_browser_gets_a_fresh_token_and_free_axes_and_replaces_its_old_connection():
    async def main():
        async with served() as page:
            first, axis = page.token, DataRange1d(start=0, end=1)
            page.session.soon(lambda: page.document.add_root(Plot(x_range=axis)))
            while "DataRange1d" not in await page.socket.read_message():
                pass
            returned = await page.connect()
            await ask(returned, "PULL-DOC-REQ", {}, '"roots"')
            assert math.isnan(axis.end)
            assert "arguments" in get_token_payload(first) and page.token != first
            while await page.socket.read_message() is not None:
                pass
            assert page.document.session_context.session.connection_count == 1

    run(main())


def test_a_cancelled_jobs_thread_wakes_an_idle_server_with_a_delayed_callback():
    async def main():
        async with served() as page:
            loop, outcome = asyncio.get_running_loop(), asyncio.Future()
            timer_threads, call_at = set(), loop.call_at

            def watched_call_at(*args, **kwargs):
                timer_threads.add(threading.get_ident())
                return call_at(*args, **kwargs)

            def job():
                with stop_when(lambda: True):
                    page.session.soon(callback, delay=0.01)

            def callback():
                loop.call_soon_threadsafe(outcome.set_result, parallel_map(abs, [-1]))

            loop.call_at = watched_call_at
            await asyncio.to_thread(job)
            assert await outcome == [1]
            assert timer_threads == {threading.get_ident()}  # a timer set from elsewhere wakes nothing

    run(main())


def test_a_glyph_is_serialised_whole_while_another_thread_skips_validation():
    bar = Quad(hatch_color=value("grey"))
    with ThreadPoolExecutor(1) as other, validate(False):
        written = other.submit(bar.properties_with_values).result()
    assert written["hatch_color"] == value("grey")
