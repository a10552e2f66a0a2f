// Answers the queries inside a single file, as src/view/explorer/ does through the server.
import { chart } from "sonde/backend/chart.js";
import { functions, neighbours } from "sonde/backend/functions.js";
import { selector, summaryOf } from "sonde/backend/selection.js";
import { markers, samples } from "sonde/backend/tables.js";
import { counters, timeline } from "sonde/backend/timeline.js";
import { tree } from "sonde/backend/tree.js";
import { unpack } from "sonde/backend/unpack.js";

/** @typedef {import("sonde/queries.js").Queries} Queries */
/** @typedef {import("sonde/backend/selection.js").Selected} Selected */

const NOT_HELD = {
  self: 0,
  total: 0,
  files: [],
  code: [],
  code_problem:
    "This file holds lines and instructions only for the hottest functions. For any other, open the profile with sonde view.",
};

/**
 * @type {{ [Name in keyof Queries]:
 *   (selected: Selected, query: Queries[Name][0]) => Queries[Name][1] }}
 */
const answers = {
  profile: ({ dataset }) => dataset.profile,
  summary: (selected, { describe }) => summaryOf(selected, describe ?? []),
  annotate: ({ dataset }, query) => ({
    ignoresSelection: true,
    ...(dataset.annotations[query.function] ?? NOT_HELD),
  }),
  timeline,
  counters,
  tree,
  chart,
  functions,
  neighbours,
  markers,
  samples,
};

/**
 * @param {string} base64
 * @returns {Promise<import("sonde/queries.js").Ask>}
 */
export async function openBackend(base64) {
  const dataset = await unpack(base64).catch(() => {
    throw new Error("The profile in this file is damaged. Write it again with sonde convert.");
  });
  const select = selector(dataset);
  return async (name, query) => answers[name](select(query), query);
}
