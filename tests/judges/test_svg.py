"""The flame graph's script, in a real browser."""

from judge_case import JudgeCase


class FlameGraphTest(JudgeCase):
    def test_zoom_search_and_reset(self):
        (self.folder / "stacks").write_text(
            "main;parse;parse_all 25\nmain;render;paint 50\nmain 25\n"
        )
        self.sonde("convert", "stacks", "-o", "graph.svg")
        found = self.in_browser("svg", "graph.svg")
        widths = {"all": 1180, "main": 1180, "parse": 295, "parse_all": 295}
        self.assertEqual(found["before"], {**widths, "render": 590, "paint": 590})
        self.assertEqual(found["zoomed"], dict.fromkeys(["all", "main", "render", "paint"], 1180))
        self.assertEqual(found["status"], "“PA” matches 75.0%")
        self.assertEqual(found["after"], found["before"])
