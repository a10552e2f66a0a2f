// Fits names into boxes, keeping their most telling part.

export const FONT = "12px system-ui, sans-serif";
const MOST_REMEMBERED = 50_000;
const LONGEST_NAME = 1000;

const ruler = /** @type {CanvasRenderingContext2D} */ (
  document.createElement("canvas").getContext("2d")
);
ruler.font = FONT;

/** @type {Map<string, number>} */
const letterWidths = new Map();
/** @type {Map<string, { text: string, width: number }[]>} */
const formsByName = new Map();

/** @param {string} letter */
function letterWidth(letter) {
  let width = letterWidths.get(letter);
  if (width === undefined) letterWidths.set(letter, (width = ruler.measureText(letter).width));
  return width;
}

/** @param {string} text */
export function textWidth(text) {
  let width = 0;
  for (const letter of text) width += letterWidth(letter);
  return width;
}

/** @param {string} name */
function withoutTemplateArguments(name) {
  let depth = 0;
  let kept = "";
  for (const part of name.split(/(operator[<>=-]+|->|[<>])/)) {
    if (part === ">") depth--;
    if (depth === 0) kept += part === "<" ? "<…" : part;
    if (part === "<") depth++;
  }
  return depth === 0 ? kept : name;
}

/** Ever shorter ways to write a name. @param {string} name */
function formsOf(name) {
  let forms = formsByName.get(name);
  if (!forms) {
    const plain = name.includes("::") ? withoutTemplateArguments(name) : name;
    // Java and Go put a package's path first.
    const local = plain.replace(/^([\w.-]+\/)+(?=[^/]*$)/, "");
    const scopes = local.split(local === plain ? "::" : /:*\.(?=\D)/);
    const lastTwo = local === plain ? scopes.slice(-2).join("::") : local;
    const texts = new Set([name, plain, lastTwo, scopes.at(-1) || plain]);
    forms = [...texts].map((text) => ({ text, width: textWidth(text.slice(0, LONGEST_NAME)) }));
    if (formsByName.size >= MOST_REMEMBERED) formsByName.clear();
    formsByName.set(name, forms);
  }
  return forms;
}

/** "" if too little of it would show. @param {string} name @param {number} room */
export function fitLabel(name, room) {
  const forms = formsOf(name);
  const whole = forms.find(({ width }) => width <= room);
  if (whole) return whole.text;
  let left = room - letterWidth("…");
  let start = "";
  for (const letter of forms.at(-1)?.text ?? "") {
    left -= letterWidth(letter);
    if (left < 0) break;
    start += letter;
  }
  return start.length < 2 ? "" : `${start}…`;
}
