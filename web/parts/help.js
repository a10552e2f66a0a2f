// The list of keys and gestures.
import { showDialog } from "sonde/base/dialog.js";
import { definitions, element } from "sonde/base/dom.js";
import { ACTIONS } from "sonde/parts/actions.js";

/** Keys are parted by commas. @type {Record<string, string[][]>} */
const TOPICS = {
  Anywhere: [
    ["1–7", "Switch views"],
    ["/", "Search; also module:NAME or file:NAME"],
    ["i", "Invert: start from the innermost functions"],
    ["r", "Collapse recursion"],
    ["j", "Just my code"],
    ["m", "Next metric"],
    ["x", "Remove all filters"],
    ["t", "Go to the timeline, and back"],
    ["z", "Zoom the timeline to the range, and out"],
    ["d", "Light or dark"],
    ["Alt+←", "Undo, as the browser's Back"],
  ],
  "The function under the pointer, or the selected one": [
    ...ACTIONS.map(({ key, hint }) => [key, hint]),
    ["Right click", "All of these"],
  ],
  "Flame graph and time order": [
    ["Click,Enter", "Zoom to a box"],
    ["Esc", "Zoom out"],
    ["←,↑,→,↓", "Move between boxes"],
    ["Ctrl+wheel,+,-", "Zoom in time"],
    ["Drag,[,]", "Move in time"],
  ],
  Timeline: [
    ["Drag", "Choose a range, or move its edge"],
    ["Click,Enter", "Choose a thread or process"],
    ["Ctrl+click,Space", "Add or remove one; Shift+click for many"],
    ["+,-,[,]", "Narrow, widen or move the range"],
    ["←,→", "Fold or unfold a process"],
    ["Ctrl+wheel", "Zoom"],
    ["Esc", "Remove the range, then the threads"],
  ],
  Tables: [
    ["Double click,Enter", "Open a row"],
    ["←,→", "Close or open a call"],
    ["*", "Open the heavy calls below"],
    ["n", "Next hottest line or instruction"],
  ],
};

export function showHelp() {
  const sections = Object.entries(TOPICS).map(([topic, entries]) => {
    const list = definitions(
      entries.map(([keys = "", effect]) => [
        element("span", "", ...keys.split(",").map((key) => element("kbd", "", key))),
        effect,
      ]),
    );
    return element("section", "", element("h3", "", topic), list);
  });
  showDialog("Keys and gestures", element("div", "help", ...sections));
}
