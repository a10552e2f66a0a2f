// The pane beside a table, with all that is known of the selected row.
import { definitions, element, fill } from "sonde/base/dom.js";

export class Details {
  element = element("aside", { className: "details", ariaLabel: "Details", hidden: true });

  /** @param {[string, string][] | null} facts @param {string[]} stack From the root on. */
  show(facts, stack = []) {
    this.element.hidden = !facts;
    const frames = stack.map((name) => element("li", { title: name }, name)).reverse();
    fill(
      this.element,
      facts && definitions(facts.filter(([, value]) => value)),
      frames.length > 0 && element("h3", "", "Stack, innermost first"),
      element("ol", "", ...frames),
    );
  }
}
