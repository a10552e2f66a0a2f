// Zoom and search for the flame graph. Without it the picture is still whole.
"use strict";
(() => {
  const MARGIN = 10;
  const GRAPH_WIDTH = 1180;
  const LABEL_INSET = 3;
  const CHARACTER = 7;
  const HINT = "Click to zoom, Esc to reset, / to search";

  /** @typedef {{group: SVGGElement, name: string, start: number, end: number, depth: number}} Box */

  /** @type {Box[]} */
  const boxes = [...document.querySelectorAll("g")].map((group) => {
    const [start = 0, weight = 0, depth = 0] = (group.dataset.box ?? "").split(" ").map(Number);
    const [name = ""] = (group.querySelector("title")?.textContent ?? "").split("\n");
    return { group, name, start, end: start + weight, depth };
  });
  const [root] = boxes;
  const status = document.getElementById("search");
  if (!root || !status) return;

  /** @type {(name: string, width: number) => string} */
  const label = (name, width) => {
    const room = Math.floor((width - 2 * LABEL_INSET) / CHARACTER);
    if (room < 3) return "";
    const characters = [...name];
    return characters.length <= room ? name : `${characters.slice(0, room - 1).join("")}…`;
  };

  /** @type {(focus: Box) => void} */
  const zoom = (focus) => {
    const scale = GRAPH_WIDTH / Math.max(focus.end - focus.start, 1);
    for (const { group, name, start, end, depth } of boxes) {
      const x = MARGIN + (Math.max(start, focus.start) - focus.start) * scale;
      const width = (Math.min(end, focus.end) - Math.max(start, focus.start)) * scale;
      const text = group.querySelector("text");
      group.style.display = width > 0 ? "" : "none";
      if (width <= 0 || !text) continue;
      group.classList.toggle("above", depth < focus.depth);
      group.querySelector("rect")?.setAttribute("x", String(x));
      group.querySelector("rect")?.setAttribute("width", String(width));
      text.setAttribute("x", String(x + LABEL_INSET));
      text.textContent = label(name, width);
    }
  };

  /** @type {(term: string) => void} */
  const search = (term) => {
    const wanted = term.toLowerCase();
    const matches = boxes.filter((box) =>
      box.group.classList.toggle(
        "match",
        wanted !== "" && box !== root && box.name.toLowerCase().includes(wanted),
      ),
    );
    // A match inside another counts once.
    let covered = 0;
    let coveredUntil = 0;
    for (const { start, end } of matches.sort((a, b) => a.start - b.start)) {
      covered += Math.max(end - Math.max(start, coveredUntil), 0);
      coveredUntil = Math.max(coveredUntil, end);
    }
    const share = ((100 * covered) / Math.max(root.end, 1)).toFixed(1);
    status.textContent = wanted ? `“${term}” matches ${share}%` : HINT;
  };

  const ask = () => search(window.prompt("Highlight functions whose name holds:") ?? "");

  for (const box of boxes) box.group.addEventListener("click", () => zoom(box));
  status.addEventListener("click", ask);
  document.addEventListener("keydown", (event) => {
    if (event.key === "/") {
      event.preventDefault();
      ask();
    } else if (event.key === "Escape") {
      search("");
      zoom(root);
    }
  });
  search("");
})();
