-- Rows refer to each other by id. What a profile does not know is NULL.
CREATE TABLE processes (id INTEGER PRIMARY KEY, pid INTEGER, name TEXT, title TEXT);
CREATE TABLE threads (
  id INTEGER PRIMARY KEY, process_id INTEGER REFERENCES processes, tid INTEGER, name TEXT,
  title TEXT, start_timestamp INTEGER, end_timestamp INTEGER);
CREATE TABLE modules (id INTEGER PRIMARY KEY, path TEXT, name TEXT, build_id TEXT);
CREATE TABLE functions (
  id INTEGER PRIMARY KEY, module_id INTEGER REFERENCES modules, name TEXT, symbol TEXT, file TEXT,
  line INTEGER);
CREATE TABLE frames (
  id INTEGER PRIMARY KEY, function_id INTEGER REFERENCES functions, file TEXT, line INTEGER,
  category TEXT, is_inlined INTEGER NOT NULL);
-- A stack is its innermost frame and the stack of its caller.
CREATE TABLE stacks (
  id INTEGER PRIMARY KEY, parent_id INTEGER REFERENCES stacks,
  frame_id INTEGER NOT NULL REFERENCES frames, depth INTEGER NOT NULL);
CREATE TABLE label_sets (id INTEGER PRIMARY KEY, text TEXT);
CREATE TABLE metrics (id INTEGER PRIMARY KEY, name TEXT, unit TEXT, is_default INTEGER NOT NULL);
-- count is how many samples the row stands for, and weight is its value of the default metric.
CREATE TABLE sample_rows (
  id INTEGER PRIMARY KEY, thread_id INTEGER REFERENCES threads,
  stack_id INTEGER REFERENCES stacks, timestamp INTEGER, cpu INTEGER, cpu_mode TEXT,
  unwind_error TEXT, label_set_id INTEGER REFERENCES label_sets, count INTEGER NOT NULL,
  weight INTEGER);
-- The values of the other metrics.
CREATE TABLE sample_values (
  sample_id INTEGER REFERENCES sample_rows, metric_id INTEGER REFERENCES metrics,
  value INTEGER NOT NULL, PRIMARY KEY (sample_id, metric_id)) WITHOUT ROWID;
-- An instant has no duration. fields is a JSON object.
CREATE TABLE markers (
  id INTEGER PRIMARY KEY, thread_id INTEGER REFERENCES threads, name TEXT, category TEXT,
  timestamp INTEGER, duration_ns INTEGER, stack_id INTEGER REFERENCES stacks, fields TEXT);
CREATE TABLE profile (format TEXT, start_timestamp INTEGER, end_timestamp INTEGER);

-- One row for each frame of each stack that has samples.
CREATE VIEW stack_frames AS
WITH RECURSIVE up (stack_id, link_id) AS (
  SELECT DISTINCT stack_id, stack_id FROM sample_rows WHERE stack_id IS NOT NULL
  UNION ALL
  SELECT stack_id, parent_id FROM up JOIN stacks ON id = link_id WHERE parent_id IS NOT NULL)
SELECT stack_id, depth, functions.name AS function, modules.path AS module, frames.file,
  frames.line, is_inlined
FROM up
JOIN stacks ON stacks.id = link_id
JOIN frames ON frames.id = frame_id
LEFT JOIN functions ON functions.id = function_id
LEFT JOIN modules ON modules.id = module_id;

CREATE VIEW samples AS
SELECT sample_rows.id, processes.title AS process, threads.title AS thread,
  (timestamp - (SELECT start_timestamp FROM profile)) / 1e9 AS time, cpu, cpu_mode, unwind_error,
  modules.path AS module, functions.name AS function,
  (WITH RECURSIVE up (link_id) AS (
     SELECT stack_id UNION ALL SELECT s.parent_id FROM up JOIN stacks s ON s.id = link_id)
   SELECT group_concat(name, ';') FROM (
     SELECT coalesce(fn.name, '') AS name
     FROM up CROSS JOIN stacks s ON s.id = link_id CROSS JOIN frames f ON f.id = s.frame_id
     LEFT JOIN functions fn ON fn.id = f.function_id
     ORDER BY s.depth)) AS stack,
  pid, tid, timestamp, coalesce(frames.file, functions.file) AS file, frames.line, category,
  coalesce(depth, 0) AS depth, label_sets.text AS labels, count, weight, stack_id
FROM sample_rows
LEFT JOIN threads ON threads.id = thread_id
LEFT JOIN processes ON processes.id = process_id
LEFT JOIN stacks ON stacks.id = stack_id
LEFT JOIN frames ON frames.id = frame_id
LEFT JOIN functions ON functions.id = function_id
LEFT JOIN modules ON modules.id = module_id
LEFT JOIN label_sets ON label_sets.id = label_set_id;
