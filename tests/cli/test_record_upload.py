"""record --upload, always against a server on the loopback address."""

import json
import re

from loopback import ProfileStore, serve
from record_case import RATE, RecordCase


class RecordUploadTest(RecordCase):
    def setUp(self):
        super().setUp()
        self.environment.update(XDG_STATE_HOME=str(self.folder / "state"))
        self.store = ProfileStore()
        self.server = serve(self, self.store)
        self.words = ["record", "-q", *RATE, "-o", "a.sonde", "--server", self.server.url]

    def test_the_link_comes_and_the_arguments_stay_here(self):
        command = [self.build(), "plain", "0.1", "--password=hunter2", "it's secret"]
        result = self.sonde(*self.words, "--upload", *command)
        self.assertEqual(result.stdout, "")
        self.assertIn("public: anyone", result.stderr)
        text = self.store.text(re.search(r"https://\S+", result.stderr)[0])
        self.assertEqual(re.findall("hunter2|secret", text), [])
        self.assertIn(json.dumps(str(command[0])), text)
        self.assertIn('"spin"', text)
        link = self.sonde("upload", "--server", self.server.url, "--no-redact").stdout
        self.assertIn("hunter2", self.store.text(link))

    def test_a_failed_upload_leaves_the_capture(self):
        self.server.respond = lambda _: (503, "down")
        error = self.sonde(*self.words, "--upload", self.build(), "plain", "0.1", status=125).stderr
        self.assertRegex(error, r"503: down\s+The capture is kept in a.sonde")
        self.assert_chain(self.stacks("a.sonde"), "spin", "main;plain;spin")

    def test_nothing_goes_unless_asked_for(self):
        self.assertIn("need --upload", self.sonde(*self.words, "true", status=2).stderr)
        self.sonde(*self.words, "--upload", "--site", "nowhere", "touch", "ran", status=125)
        self.assertEqual((self.server.requests, list(self.folder.iterdir())), ([], []))
