"""Scripted visitors to /surface. They speak Bokeh's protocol on loopback, without the cost of a browser."""

import asyncio
import json
import random
import re
import time

from tornado.httpclient import AsyncHTTPClient
from tornado.websocket import websocket_connect

PATIENCE_SECONDS = 20


class Visitor:
    async def arrive(self, port):
        page = await AsyncHTTPClient().fetch(f"http://127.0.0.1:{port}/surface", request_timeout=120)
        token = re.search(r'"token":\s*"([^"]+)"', page.body.decode())[1]
        self._socket = await websocket_connect(
            f"ws://127.0.0.1:{port}/surface/ws", subprotocols=["bokeh", token]
        )
        await self._frame_with("ACK")
        await self._send("PULL-DOC-REQ", {})
        models = list(_models(json.loads(await self._frame_with('"roots"'))))
        self._image = next(
            model["id"] for model in models if model["attributes"].get("name") == "surface_image"
        )
        self._slider = next(
            model["id"]
            for model in models
            if model["attributes"].get("data", {}).get("attributes", {}).get("label") == "Rate γ₂"
        )
        await self._event("document_ready", [])

    async def slide(self, moves, seed):
        """Move the slider about once a second, and return the seconds until each new surface came."""
        chance, waits = random.Random(seed), []
        for move in range(moves):
            await asyncio.sleep(chance.uniform(0.5, 1.5))
            started = time.perf_counter()
            await self._event("data_event", [["model", {"id": self._slider}], ["data", 1.01 + move / 100]])
            await self._frame_with(f'"{self._image}"')
            waits.append(time.perf_counter() - started)
        return waits

    def leave(self):
        self._socket.close()

    async def _event(self, name, entries):
        event = {"type": "event", "name": name, "values": {"type": "map", "entries": entries}}
        await self._send(
            "PATCH-DOC", {"events": [{"kind": "MessageSent", "msg_type": "bokeh_event", "msg_data": event}]}
        )

    async def _send(self, kind, content):
        for part in {"msgid": str(time.perf_counter_ns()), "msgtype": kind}, {}, content:
            await self._socket.write_message(json.dumps(part))

    async def _frame_with(self, text):
        async with asyncio.timeout(PATIENCE_SECONDS):
            while True:
                frame = await self._socket.read_message()
                if frame is None:
                    raise ConnectionError("The server hung up.")
                if isinstance(frame, str) and text in frame:
                    return frame


def _models(node):
    if isinstance(node, dict) and "id" in node and "attributes" in node:
        yield node
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from _models(child)


async def attend(port, count, moves, begin=lambda: None):
    """All arrive, `begin` is called, all move sliders at once, and all leave. Returns every wait."""
    visitors = [Visitor() for _ in range(count)]
    for visitor in visitors:
        await visitor.arrive(port)
    await asyncio.to_thread(begin)
    waits = await asyncio.gather(*(visitor.slide(moves, seed) for seed, visitor in enumerate(visitors)))
    for visitor in visitors:
        visitor.leave()
    return [wait for each in waits for wait in each]
