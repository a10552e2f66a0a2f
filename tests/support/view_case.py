"""Starts sonde view, and asks it what the page would."""

import http.client
import json
import signal
import subprocess
from urllib.parse import unquote, urlsplit

from sonde_case import SONDE, TIMEOUT, SondeCase


class Server:
    def __init__(self, process):
        self.process = process
        self.url = process.stdout.readline().strip()
        local = urlsplit(unquote(self.url.split("/from-url/")[-1]))
        self.port, self.token = local.port, local.path.split("/")[1]

    def request(self, path, body=None, method=None, **headers):
        """The response, with its `text`."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=TIMEOUT)
        try:
            connection.request(method or ("POST" if body else "GET"), path, body, headers)
            response = connection.getresponse()
            response.text = response.read().decode()
            return response
        finally:
            connection.close()

    def ask(self, name, **query):
        response = self.request(f"/{self.token}/query", json.dumps({"name": name, **query}))
        assert response.status == 200, response.text
        return json.loads(response.text)

    def ids(self):
        """Each function's id by its name."""
        legend = self.ask("functions", limit=100_000)["functions"]
        return {info["name"]: int(number) for number, info in legend.items()}


class ViewCase(SondeCase):
    def setUp(self):
        super().setUp()
        for name in "BROWSER", "DISPLAY", "WAYLAND_DISPLAY", "SSH_CONNECTION", "SUDO_USER":
            self.environment.pop(name, None)

    def serve(self, *arguments, command="view"):
        process = subprocess.Popen(
            [SONDE, command, *map(str, arguments)],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )
        self.addCleanup(lambda: process.returncode is None and self.stop(process))
        return Server(process)

    def stop(self, process, status=0):
        """Returns what it said on standard error."""
        process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=TIMEOUT)[1]
        self.assertEqual(process.returncode, status, said)
        return said
