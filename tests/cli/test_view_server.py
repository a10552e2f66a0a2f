"""The ways into the viewer, and what its server refuses."""

import json
import socket

from record_case import needs_perf, wait_until
from view_case import ViewCase

SKETCH = "thread 1 app 1 main\n3 at 0 main;work#2\n1 at 3 main;</script><b>"
FIREFOX = "https://profiler.firefox.com"


class Guards(ViewCase):
    def setUp(self):
        super().setUp()
        self.server = self.serve(self.capture(SKETCH))
        self.page = f"/{self.server.token}/"

    def test_it_listens_on_loopback_only(self):
        with open("/proc/net/tcp") as table:
            listeners = [row.split()[1] for row in table if row.split()[3] == "0A"]
        port = f":{self.server.port:04X}"
        self.assertEqual([at for at in listeners if at.endswith(port)], [f"0100007F{port}"])

    def test_every_path_needs_the_token(self):
        self.assertEqual(self.server.request(self.page).status, 200)
        token = self.server.token
        self.assertRegex(token, "^[0-9a-f]{32}$")
        self.assertNotEqual(token, self.serve("app.sonde").token)
        for path in "/", "/query", f"/{token[:-1]}/", f"/{token[:-1]}x/", f"/x{token}/", "/%00":
            response = self.server.request(path, '{"name": "profile"}')
            self.assertEqual(response.status, 403, path)
            self.assertNotIn(token, response.text)

    def test_it_serves_no_files(self):
        for path in "app.sonde", "../app.sonde", "%2e%2e/%2e%2e/etc/passwd", "/etc/passwd":
            self.assertEqual(self.server.request(self.page + path).status, 404, path)

    def test_foreign_hosts_and_origins_are_refused(self):
        for host in "example.test", "127.0.0.1.example.test", "localhost:80.example.test", "":
            self.assertEqual(self.server.request(self.page, Host=host).status, 403, host)
        for origin in "http://example.test", "null", "http://127.0.0.1:1", FIREFOX:
            response = self.server.request(self.page + "query", "{}", Origin=origin)
            self.assertEqual(response.status, 403, origin)
            self.assertIsNone(response.getheader("Access-Control-Allow-Origin"))

    def test_a_tunnel_may_change_the_port(self):
        headers = {"Host": "localhost:9", "Origin": "http://localhost:9"}
        response = self.server.request(self.page + "query", '{"name": "profile"}', **headers)
        self.assertEqual(json.loads(response.text)["samples"], 4)

    def test_bad_queries_are_explained_and_harmless(self):
        for body, said in [
            ('{"name": "trees"}', "no query is named 'trees'"),
            ('{"name": "tree", ', "the query: byte"),
            ('{"name": "timeline", "width": 1e9}', "too many"),
        ]:
            response = self.server.request(self.page + "query", body)
            self.assertEqual(response.status, 400)
            self.assertIn(said, response.text)
        wild = {"metric": 99, "focus": [-1, 1e99], "threads": [1, 1, 7e9], "path": [0, 1e9]}
        self.assertEqual(self.server.ask("tree", **wild)["total"], 4)
        self.assertEqual(self.server.ask("chart", thread=99, until=1e300)["depth"], [])
        self.assertEqual(self.server.ask("samples", offset=1e300, limit=1e300)["rows"], [])


class Sources(ViewCase):
    def source_of(self, server, **query):
        file = server.ask("annotate", function=server.ids()["work"], **query)["files"][0]
        return file["status"], [line["text"] for line in file["lines"] if line["self"]]

    def setUp(self):
        super().setUp()
        self.path = self.folder.resolve() / "private.txt"
        self.path.write_text("one\nsecret\n")
        frames = [{"name": "work", "file": str(self.path), "line": 2}]
        samples = {"type": "sampled", "unit": "none", "samples": [[0]], "weights": [1]}
        profile = {
            "$schema": "https://www.speedscope.app/file-format-schema.json",
            "shared": {"frames": frames},
            "profiles": [samples],
        }
        (self.folder / "stranger.json").write_text(json.dumps(profile))

    def test_a_profile_cannot_name_a_private_file_until_the_user_agrees(self):
        server = self.serve("stranger.json")
        self.assertEqual(self.source_of(server), ("not_allowed", [None]))
        self.assertEqual(self.source_of(server, allow="/other"), ("not_allowed", [None]))
        self.assertEqual(self.source_of(server, allow=str(self.path)), ("shown", ["secret"]))

    def test_a_folder_can_be_allowed(self):
        server = self.serve("stranger.json", "--source", ".")
        self.assertEqual(self.source_of(server), ("shown", ["secret"]))


class WaysIn(ViewCase):
    def test_without_a_browser_it_prints_a_tunnel(self):
        self.environment["SSH_CONNECTION"] = "192.0.2.1 50000 192.0.2.7 2222"
        server = self.serve(self.capture(SKETCH))
        tunnel = rf"ssh -N -L {server.port}:127.0.0.1:{server.port} -p 2222 \S+@192.0.2.7\n"
        self.assertRegex(self.stop(server.process), tunnel)

    def test_the_browser_gets_an_address_that_works_once(self):
        browser, opened = self.folder / "browser", self.folder / "opened"
        browser.write_text('#!/bin/sh\necho "$1" >part && mv part opened\n')
        browser.chmod(0o755)
        self.environment["BROWSER"] = f"no-such-browser:{browser}"
        server = self.serve(self.capture(SKETCH))
        wait_until(opened.exists)
        path = opened.read_text().strip().removeprefix(f"http://127.0.0.1:{server.port}")
        self.assertNotIn(server.token, path)
        self.assertEqual(server.request(path).getheader("Location"), server.url)
        self.assertEqual(server.request(path).status, 403)

    @needs_perf
    def test_a_recording_can_go_straight_there_and_keeps_its_status(self):
        work = "i=0; while [ $i -lt 50000 ]; do i=$((i+1)); done; exit 7"
        server = self.serve("--view", "-o", "sh.sonde", "sh", "-c", work, command="record")
        self.assertEqual(server.ask("summary")["total"], self.report("sh.sonde")["total"])
        self.stop(server.process, status=7)

    def test_a_taken_port_is_explained(self):
        with socket.create_server(("127.0.0.1", 0)) as taken:
            port = taken.getsockname()[1]
            said = self.sonde("view", self.capture(SKETCH), "--port", port, status=1).stderr
        self.assertIn(f"127.0.0.1:{port}: Address already in use", said)

    def test_firefox_alone_may_fetch_the_profile(self):
        server = self.serve(self.capture(SKETCH), "--firefox")
        self.assertTrue(server.url.startswith(f"{FIREFOX}/from-url/http%3A%2F%2F127.0.0.1%3A"))
        path = f"/{server.token}/profile.json"
        response = server.request(path, Origin=FIREFOX)
        self.assertEqual(response.getheader("Access-Control-Allow-Origin"), FIREFOX)
        (self.folder / "served.json").write_text(response.text)
        self.assertEqual(self.stacks("served.json"), self.stacks("app.sonde"))
        preflight = server.request(path, method="OPTIONS", Origin=FIREFOX)
        self.assertEqual(preflight.getheader("Access-Control-Allow-Private-Network"), "true")
        self.assertEqual(server.request(path, Origin=f"{FIREFOX}.example.test").status, 403)
        self.assertEqual(server.request("/profile.json", Origin=FIREFOX).status, 403)

    def test_a_single_file_keeps_names_and_folders_out_of_its_markup(self):
        self.sonde("convert", self.folder / self.capture(SKETCH), "-o", "app.html")
        page = (self.folder / "app.html").read_text()
        self.assertRegex(page, r'id="sonde-data">[A-Za-z0-9+/=]+</script>')
        self.assertNotIn("<b>", page)

    def test_a_single_file_has_a_limit(self):
        (self.folder / "long.cpuprofile").write_text(
            '{"nodes":[{"id":1,"callFrame":{"functionName":"f"}}],"startTime":0,"endTime":9,'
            f'"samples":[{"1," * 2_000_000}1],"timeDeltas":[{"1," * 2_000_000}1]}}'
        )
        said = self.sonde("convert", "long.cpuprofile", "-o", "long.html", status=1).stderr
        self.assertRegex(said, r"long.cpuprofile: it has 2,000,001 .* at most 2,000,000")
        self.assertFalse((self.folder / "long.html").exists())
