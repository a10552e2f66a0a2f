"""Captures that were written before columns were added still open whole."""

import base64

from sonde_case import SondeCase

WITHOUT_INNER_IDS_OR_TOTALS = (
    "iVNPTkRFDQoBAAAAAQAAALMAAAAtAQAAb74B4Si1L/0AWFUFADLKISegpWkMj1ZV/68qEKKxo0dHYlvZ"
    "uxshl5D9h/7yF00oQ4TsvffeScobDERspVVV3T0EEKS1W/CxyQEgECVdXbYEx24rjawX1tmH7gGyerKv"
    "r41fDePV1e2Zet1Wqs/+3WkiYFSWGeGDj1QW8InKXBSyeZNxIgQTr3EWxomQlM+ApNWUYsntNg0ALgqU"
    "ahewBgBEKaG8cByO+FHjcFIAweyUAIcRYefMAwAAAAAAAAAAAAAAnxRLDA=="
)


class OldCaptures(SondeCase):
    def test_missing_columns_read_as_zero(self):
        (self.folder / "old.sonde").write_bytes(base64.b64decode(WITHOUT_INNER_IDS_OR_TOTALS))
        self.assertEqual(self.sonde("report", "old.sonde").stderr, "")
        self.assertEqual(self.stacks("old.sonde"), {"main;work": 3})
        thread = {"pid": 7, "tid": 8, "name": "worker", "samples": 3, "total": 3}
        self.assertEqual(self.report("old.sonde")["threads"], [thread])
