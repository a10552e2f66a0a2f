// What is missing from the profile, why, and what to do about it.
import { showDialog } from "sonde/base/dialog.js";
import { button, byId, element, fill } from "sonde/base/dom.js";
import { counted, formatCount, formatDuration, formatShare } from "sonde/base/format.js";

/** @import { Flaw } from "sonde/queries.js" */

/** `serious` is the share from which the terminal's report explains a flaw, too. */
const KINDS = {
  unseen: { serious: 0.05, text: "of CPU time was not sampled" },
  lost: { serious: 0.01, text: "of samples were lost" },
  truncated: { serious: 0.01, text: "of stacks are cut short" },
  unnamed: { serious: 0.01, text: "of samples are in unnamed functions" },
  lost_records: { serious: 0, text: "" },
};

/** @param {Flaw} flaw */
function headline({ kind, share, amount }) {
  if (kind === "lost_records") return `${counted(amount, "record")} lost or not understood`;
  return `${formatShare(share, 1)} ${KINDS[kind].text}`;
}

/** @param {Flaw} flaw */
function explain(flaw) {
  const format = flaw.kind === "unseen" ? formatDuration : formatCount;
  const causes = flaw.causes.map(({ amount, module, meaning, remedy }) =>
    element(
      "li",
      "",
      element("span", "number", format(amount)),
      element("span", "", module && element("b", "", `${module}: `), meaning),
      remedy && element("span", "remedy", remedy),
    ),
  );
  const list = element("ul", "causes", ...causes);
  return element("section", "", element("h3", "", headline(flaw)), list);
}

/** Shows serious flaws at once, and returns a button for all. @param {Flaw[]} flaws */
export function addFlaws(flaws) {
  if (flaws.length === 0) return null;
  const showAll = () => showDialog("What is missing from this profile", ...flaws.map(explain));
  const serious = flaws.filter(({ kind, share }) => share >= KINDS[kind].serious);
  const notice = byId("notice");
  notice.hidden = serious.length === 0;
  fill(
    notice,
    element("span", "", `${serious.map(headline).join("; ")}.`),
    button("Causes and remedies", showAll, { className: "link" }),
    button("×", () => (notice.hidden = true), { className: "plain", ariaLabel: "Dismiss" }),
  );
  return button(counted(flaws.length, "flaw"), showAll, { className: "plain" });
}
