"""The flame graph is well-formed, to scale, and holds names only as text."""

from xml.etree import ElementTree

from sonde_case import SondeCase

SVG = "{http://www.w3.org/2000/svg}"


class SvgTest(SondeCase):
    def draw(self, folded):
        (self.folder / "stacks").write_bytes(folded)
        self.sonde("convert", "stacks", "-o", "graph.svg")
        self.root = ElementTree.parse(self.folder / "graph.svg").getroot()
        return {
            group.findtext(f"{SVG}title").split("\n")[0]: [
                float(group.find(f"{SVG}rect").get(name)) for name in ("x", "width", "y")
            ]
            for group in self.root.iter(f"{SVG}g")
        }

    def test_boxes_are_to_scale_and_in_order(self):
        self.assertEqual(
            self.draw(b"main;zip 50000\nmain;add 25000\nmain 25000\n"),
            {
                "all": [10, 1180, 56],
                "main": [10, 1180, 73],
                "add": [10, 295, 90],
                "zip": [305, 590, 90],
            },
        )

    def test_boxes_too_thin_to_see_are_left_out(self):
        self.assertEqual(set(self.draw(b"main;hot 100000\nmain;cold 1\n")), {"all", "main", "hot"})

    def test_names_stay_text(self):
        name = '</title><script>alert("&")</script>]]>'
        boxes = self.draw(name.encode() + b";\x01\xff\xef\xbf\xbe 1\n")
        self.assertEqual(set(boxes), {"all", name, "\\x01\\xff\ufffd"})
        self.assertEqual(len(list(self.root.iter(f"{SVG}script"))), 1)
