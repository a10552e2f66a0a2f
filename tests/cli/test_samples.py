"""The sample table, in each of its shapes and formats."""

import csv
import io
import json
import sqlite3
from contextlib import closing

from sonde_case import SondeCase

SKETCH = """
1 at 0 orphan
thread 7 app 7 main
1 at 1 main@/bin/app;^parse@/bin/app#12
cut copy_limit
1 at 3 [truncated];malloc@/lib/libc.so.6
thread 7 app 8 worker
1 at 2 work@/bin/app;malloc@/lib/libc.so.6
1 at 4 work@/bin/app
"""
COLUMNS = "process thread time cpu cpu_mode unwind_error module function stack".split()
HOSTILE = ['=cmd|"x",y', "'); DROP TABLE stacks; --", "\x1b[2Jbell\x07", "größe"]


class SamplesTest(SondeCase):
    def setUp(self):
        super().setUp()
        self.capture(SKETCH)

    def rows(self, *arguments, file="app.sonde"):
        output = self.sonde("samples", file, "--to", "jsonl", *arguments).stdout
        return [json.loads(line) for line in output.splitlines()]

    def test_every_sample_is_a_row_in_time_order(self):
        rows = self.rows()
        self.assertEqual(list(rows[0]), COLUMNS)
        self.assertEqual([row["time"] for row in rows], [0, 0.001, 0.002, 0.003, 0.004])
        self.assertEqual((rows[0]["process"], rows[0]["function"]), (None, "orphan"))
        wanted = {
            "process": "app (7)",
            "thread": "main (7)",
            "module": "/bin/app",
            "stack": "main;parse",
        }
        self.assertEqual({key: rows[1][key] for key in wanted}, wanted)
        self.assertEqual(rows[3]["unwind_error"], "copy_limit")

    def test_table_is_aligned(self):
        self.assertEqual(
            self.sonde(
                "samples", "--columns", "thread,line", "--columns", "function", "-n", 3
            ).stdout,
            "thread      line  function\n"
            "-              -  orphan\n"
            "main (7)      12  parse\n"
            "worker (8)     -  malloc\n",
        )

    def test_rows_that_stand_for_many_samples_say_so(self):
        (self.folder / "stacks").write_text("a;b 5\n")
        self.assertEqual(self.rows(file="stacks")[0]["samples"], 5)

    def test_groups_have_counts_and_shares(self):
        self.assertEqual(
            self.rows("--group-by", "process,module")[:2],
            [
                {"count": 2, "share": 40, "process": "app (7)", "module": "/bin/app"},
                {"count": 2, "share": 40, "process": "app (7)", "module": "/lib/libc.so.6"},
            ],
        )
        self.assertEqual(
            self.rows("--group-by", "pid", "--metric", "cpu", "--thread", "worker"),
            [{"count": 2, "share": 100, "cpu_ns": 2000000, "pid": 7}],
        )

    def test_json_is_one_document(self):
        document = json.loads(self.sonde("samples", "--json").stdout)
        self.assertEqual(document, {"columns": COLUMNS, "rows": self.rows()})

    def test_database_and_queries_agree_with_the_table(self):
        columns = ",".join([*COLUMNS, *"pid tid timestamp file line category depth labels".split()])
        query = f"SELECT {columns} FROM samples ORDER BY id"
        self.assertEqual(
            self.rows("--sql", f"CREATE TABLE t (x); {query}; -- end"),
            self.rows("--columns", columns),
        )
        self.sonde("samples", "-o", "app.sqlite")
        with closing(sqlite3.connect(self.folder / "app.sqlite")) as database:
            self.assertEqual(database.execute("PRAGMA integrity_check").fetchall(), [("ok",)])
            self.assertEqual(database.execute("PRAGMA foreign_key_check").fetchall(), [])
            total = """SELECT sum(weight) FROM sample_rows WHERE stack_id IN
                       (SELECT stack_id FROM stack_frames WHERE function = 'work')"""
            self.assertEqual(database.execute(total).fetchall(), [(2,)])

    def test_names_stay_text(self):
        (self.folder / "hostile").write_text(
            "".join(f"a;{name.replace(';', '')} 1\n" for name in HOSTILE)
        )
        names = [name.replace(";", "") for name in HOSTILE]
        for arguments in ["--columns", "function"], ["--sql", "SELECT function FROM samples"]:
            self.assertEqual(
                [row["function"] for row in self.rows(*arguments, file="hostile")], names
            )
        text = self.sonde("samples", "hostile", "--to", "csv").stdout
        cells = [row["function"] for row in csv.DictReader(io.StringIO(text))]
        self.assertEqual(cells, ["'" + names[0], *names[1:]])
        self.assertNotIn("\x1b", self.sonde("samples", "hostile").stdout)

    def test_mistakes_are_explained_and_leave_no_file(self):
        for arguments, status, message in (
            (["--columns", "fn"], 1, "no column is named 'fn'"),
            (["--sql", "SELECT fn FROM samples"], 1, "no such column: fn"),
            (["--sql", "DELETE FROM frames"], 1, "must give rows"),
            (["--sql", "SELECT 1", "--group-by", "cpu"], 2, "choose one"),
        ):
            result = self.sonde("samples", "-o", "out.csv", *arguments, status=status)
            self.assertIn(message, result.stderr)
            self.assertFalse((self.folder / "out.csv").exists())
        self.sonde("samples", "app.sonde", "--to", "csv", "-o", "app.sonde", status=1)
