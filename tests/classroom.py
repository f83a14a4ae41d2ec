"""`ratescape serve` with a password and a prefix, behind nginx as docs/class.md configures it."""

import os
import re
import signal
import sys
from contextlib import ExitStack, contextmanager

import psutil

from browsing import ROOT, free_port, running

PASSWORD = "a shared phrase"
_TEMPORARY = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


class Classroom:
    def __init__(self, nginx, folder):
        self._nginx, self._folder = nginx, folder
        self._port, self._proxy_port = free_port(), free_port()
        self._server, self._proxy = ExitStack(), ExitStack()
        self.url, self.log = f"http://127.0.0.1:{self._proxy_port}/rates", folder / "server.log"

    def start_server(self):
        options = f"serve --port {self._port} --prefix /rates --origin http://127.0.0.1:{self._proxy_port}"
        command = [sys.executable, "-m", "ratescape_explorer.cli", *options.split()]
        self._server.enter_context(running(command, self._port, self.log, RATESCAPE_PASSWORD=PASSWORD))

    def stop_server(self):
        self._server.close()

    def start_proxy(self):
        manual = (ROOT / "docs/class.md").read_text(encoding="utf-8")
        location = re.search(r"```nginx\n(.*?)```", manual, re.DOTALL)[1].replace("5006", str(self._port))
        paths = "".join(f"{name}_temp_path {name};" for name in _TEMPORARY)
        (self._folder / "nginx.conf").write_text(
            "daemon off; pid nginx.pid; events {}"
            f"http {{ access_log off; keepalive_timeout 0; {paths}"
            f"server {{ listen 127.0.0.1:{self._proxy_port}; {location} }} }}"
        )
        command = [self._nginx, "-p", self._folder, "-c", "nginx.conf", "-e", "stderr"]
        master = self._proxy.enter_context(running(command, self._proxy_port, self._folder / "nginx.log"))
        self._master = psutil.Process(master.pid)
        self._proxy.callback(self._kill_workers)

    def stop_proxy(self):
        """Closes every connection."""
        self._proxy.close()

    def _kill_workers(self):
        self._master.suspend()  # or it would replace them
        for worker in self._master.children():
            worker.kill()

    def freeze(self):
        """Nothing passes, and nothing is closed."""
        self._frozen = self._master.children()
        for worker in self._frozen:
            worker.suspend()

    def thaw(self):
        for worker in self._frozen:
            worker.resume()

    def admit_new_connections(self):
        """Another worker starts. The frozen one keeps its connections, dead and open at both ends."""
        os.kill(self._master.pid, signal.SIGHUP)


@contextmanager
def open_classroom(nginx, folder):
    room = Classroom(nginx, folder)
    try:
        room.start_server()
        room.start_proxy()
        yield room
    finally:
        room.stop_proxy()
        room.stop_server()
