// The one interface between the views and a profile. src/view/explorer/ answers it through the
// server, and backend/ inside a single file. It is private to one version of sonde.
//
// Times are nanoseconds from the profile's start. Weights are in the chosen metric, and are
// negative in some differences. Ids are stable for one file, so they may go into the URL.

/**
 * What every query but "profile" is about. Any field may be absent or null.
 * @typedef {object} Selection
 * @property {number | null} [metric] A position in `Profile.metrics`.
 * @property {number[] | null} [threads] Absent for all.
 * @property {number | null} [from]
 * @property {number | null} [until] Not included.
 * @property {number[]} [focus] Functions. Each keeps the samples whose stacks hold it, and starts
 *   those stacks at its outermost call. They apply in turn, before the next three.
 * @property {number[]} [hide] Functions to take out of stacks.
 * @property {boolean} [myCode] Takes out the frames of the system, runtimes and packages.
 * @property {boolean} [collapse] Folds a call of a function that is on the stack already into
 *   that earlier call.
 * @property {string} [search] Matches the functions whose names hold it, whatever the case of
 *   ASCII letters; after "module:" or "file:", those whose module or file does.
 */

/**
 * @typedef {object} FunctionInfo
 * @property {string} name
 * @property {string} module A base name, or "".
 * @property {string} file
 * @property {number} line 0 if unknown.
 * @property {number} category A position in `Profile.categories`.
 * @property {"code" | "unnamed" | "state"} kind A state is "[truncated]", "(idle)" and the like.
 * @property {boolean} matches Whether the search matches it.
 */

/**
 * The functions that an answer mentions, by id. Ids start at 1.
 * @typedef {{ functions: Record<number, FunctionInfo> }} Legend
 */

/**
 * @typedef {object} Profile
 * @property {string} title
 * @property {string} format
 * @property {{ key: string, value: string }[]} facts Such as "command" and "os".
 * @property {{ name: string, unit: string }[]} metrics Units include "count", "nanoseconds" and
 *   "bytes".
 * @property {number} defaultMetric
 * @property {number} samples
 * @property {number} duration 0 if samples have no times. Then there is no timeline or chart.
 * @property {number} interval Between samples; 0 if unknown.
 * @property {string[]} categories An open set. Common are "Native", "Kernel", "JIT", "JavaScript",
 *   "GC", "Idle" and "Other".
 * @property {{ id: number, title: string }[]} processes The title is "name (pid)", or "".
 * @property {Thread[]} threads Those with samples or markers.
 * @property {{ name: string, unit: string, process: number }[]} counters
 * @property {Flaw[]} flaws Only those that there are.
 */

/**
 * @typedef {object} Thread
 * @property {number} id
 * @property {number} process
 * @property {string} title "name (tid)", or "".
 * @property {number} start
 * @property {number} end
 * @property {number[]} totals For each metric.
 * @property {number} markers How many.
 * @property {number} lanes How deep its markers nest.
 */

/**
 * @typedef {object} Flaw
 * @property {"unseen" | "lost" | "truncated" | "unnamed" | "lost_records"} kind
 * @property {number} amount Nanoseconds of CPU time if unseen, else a count.
 * @property {number} share From 0 to 1; 0 for lost records.
 * @property {{ amount: number, module: string, meaning: string, remedy: string | null }[]} causes
 */

/**
 * `matched` is the weight of the samples whose stacks hold a match. The legend has the functions
 * of `focus` and `hide`, and those that `describe` lists, if they exist.
 * @typedef {Legend & { total: number, matched: number }} Summary
 */

/**
 * Cuts the time from `from` to `until` into `width` buckets. `threads` plays no part: each track
 * lists its own. A sample is spread over the time that it stands for.
 * @typedef {object} TimelineQuery
 * @property {number} width At most 8,192.
 * @property {number[][]} tracks At most 256.
 * @property {number} [lanes] For tracks of one thread: how many lanes of markers are wanted.
 */

/**
 * @typedef {object} Timeline
 * @property {number} full What a thread that is always busy gives a bucket, or 0 if the metric is
 *   not about time.
 * @property {Track[]} tracks
 */

/**
 * @typedef {object} Track
 * @property {{ category: number, weights: number[] }[]} layers By the innermost frame's category.
 * @property {number[] | null} matched For each bucket, if there is a search.
 * @property {Mark[]} marks
 */

/**
 * A marker or, if `count` is above 1, a run of markers that are each narrower than a bucket.
 * @typedef {object} Mark
 * @property {number} start
 * @property {number} end The same as `start` for an instant.
 * @property {number} lane
 * @property {number} count
 * @property {string} name Of the first one, as are the next two.
 * @property {string} category
 * @property {string} fields Such as "size=12; kind=major".
 * @property {number | null} colour 0xRRGGBB, if the program gave that to all of them.
 */

/**
 * For each counter asked for, the least and greatest level in each bucket; null before its first
 * point. `least` and `greatest` are over the whole profile.
 * @typedef {object} Counters
 * @property {{ low: (number | null)[], high: (number | null)[], least: number, greatest: number }[]} counters
 */

/**
 * The call tree below the node that `path` leads to. In an inverted tree the roots are the
 * innermost functions, and children are callers.
 * @typedef {object} TreeQuery
 * @property {boolean} [inverted]
 * @property {number[]} [path] Functions, from a root on. If it leads nowhere, the part that exists
 *   is used.
 * @property {number} [least] Nodes that weigh less than this part (0 to 1) of that node are left out.
 * @property {number} [levels] How many levels below that node are wanted. Absent for all.
 * @property {number} [limit] Of each node's children, only so many of the heaviest.
 */

/**
 * Columns with an item for each node: first those on the path, then all below, each followed by its
 * descendants and the heavier sibling first. So a box starts where its elder sibling ends.
 * @typedef {object} TreeNodes
 * @property {number} pathLength How many nodes are those of the path.
 * @property {number} rootCount How many roots there are in all.
 * @property {number[]} depth 0 for a root.
 * @property {number[]} function
 * @property {number[]} totals
 * @property {number[]} selves In an inverted tree, only roots have any.
 * @property {number[]} matches The weight of its samples whose stacks hold a match.
 * @property {number[]} childCount With those that were left out.
 * @property {boolean} hasMoreLevels Whether `levels` left out a node.
 */
/** @typedef {Summary & TreeNodes} Tree */

/**
 * Boxes in time order for one thread, from `from` to `until`. With more than `width` samples
 * there, one of each `stride` is drawn.
 * @typedef {object} ChartBoxes
 * @property {number} stride
 * @property {number[]} depth
 * @property {number[]} function
 * @property {number[]} start
 * @property {number[]} end
 * @property {boolean} hasMoreLevels
 */
/** @typedef {Legend & ChartBoxes} Chart */

/**
 * One page of a table, of at most 100,000 rows. `count` in the answer is of all its rows.
 * @typedef {{ offset?: number, limit: number }} Paging
 */

/**
 * A search keeps the matching functions.
 * @typedef {Summary & { count: number, rows: { function: number, self: number, total: number }[] }} Functions
 */

/**
 * Direct callers and callees, the heaviest first and at most 1,000 of each. A sample counts once
 * for each pair.
 * @typedef {object} NeighbourLists
 * @property {{ self: number, total: number }} weight Of the function itself.
 * @property {{ function: number, total: number }[]} callers
 * @property {{ function: number, total: number }[]} callees
 */
/** @typedef {Summary & NeighbourLists} Neighbours */

/**
 * Those of the threads that overlap the range, and whose name, category or fields hold the search.
 * `end` is null for an instant, and `stack` has names from the root on.
 * @typedef {object} Markers
 * @property {number} count
 * @property {{ start: number, end: number | null, thread: number, name: string, category: string,
 *   fields: string, stack: string[] }[]} rows
 */

/**
 * @typedef {"process" | "thread" | "cpu" | "cpu_mode" | "unwind_error" | "labels" | "module"
 *   | "function" | "stack"} Column
 */

/**
 * Samples in time order or, with `groupBy`, groups with the heaviest first. A search keeps the
 * samples whose stacks hold a match. `cells` follows `columns`; a stack is its innermost 256
 * names, root first, joined by ";".
 * @typedef {object} SampleRows
 * @property {number} count
 * @property {Column[]} columns
 * @property {{ time: number | null, samples: number, weight: number, cells: string[] }[]} rows
 */
/** @typedef {Summary & SampleRows} Samples */

/**
 * @typedef {object} Annotation
 * @property {number} self
 * @property {number} total
 * @property {boolean} ignoresSelection True in a single file, which holds only the whole profile's
 *   figures in the default metric, and only for its hottest functions.
 * @property {SourceFile[]} files The heaviest first.
 * @property {Code[]} code One for each copy of the function that has samples, the heaviest first.
 * @property {string | null} code_problem Why there is no code, as a sentence.
 */

/**
 * Without the text, only the lines that have samples are listed.
 * @typedef {object} SourceFile
 * @property {string} path
 * @property {"shown" | "not_allowed" | "missing"} status
 * @property {string | null} problem A sentence, such as that the file is newer than the program.
 * @property {{ line: number, text: string | null, self: number, total: number }[]} lines
 */

/**
 * @typedef {object} Code
 * @property {string} module
 * @property {string} symbol The function that holds it, which differs if it is inlined.
 * @property {string | null} problem Why there are no instruction texts.
 * @property {{ address: string, text: string | null, file: string, line: number, inlined: string,
 *   self: number, total: number }[]} instructions `file` and `line` are the function's own, and
 *   `inlined` is the innermost function inlined into it there, or "".
 */

/**
 * For each query, what it takes beside a Selection and what it gives. `allow` is a source path
 * that the user has just agreed to show.
 * @typedef {object} Queries
 * @property {[{}, Profile]} profile
 * @property {[{ describe?: number[] }, Summary]} summary
 * @property {[TimelineQuery, Timeline]} timeline
 * @property {[{ width: number, counters: number[] }, Counters]} counters
 * @property {[TreeQuery, Tree]} tree
 * @property {[{ thread: number, width: number, levels?: number }, Chart]} chart
 * @property {[Paging & { sort?: "self" | "total" | "name" }, Functions]} functions
 * @property {[{ function: number }, Neighbours]} neighbours
 * @property {[Paging & { sort?: "start" | "duration" }, Markers]} markers
 * @property {[Paging & { groupBy?: Column[] }, Samples]} samples
 * @property {[{ function: number, allow?: string }, Annotation]} annotate
 */

/**
 * Rejects with an Error whose message is for the user.
 * @typedef {<Name extends keyof Queries>(name: Name, query: Selection & Queries[Name][0]) =>
 *   Promise<Queries[Name][1]>} Ask
 */

export {};
