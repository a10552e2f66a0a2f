// Light or dark: the system's choice, until the user makes one.

const STORAGE_KEY = "sonde-theme";
const system = matchMedia("(prefers-color-scheme: dark)");
const changes = new EventTarget();

/** The style sheet's colours, for canvases. */
export const theme = { isDark: false, page: "", text: "", faint: "", line: "", accent: "" };

function storedChoice() {
  try {
    return localStorage.getItem(STORAGE_KEY);
  } catch {
    return null; // Some browsers give files no storage.
  }
}

/** @param {string | null} choice */
function apply(choice) {
  theme.isDark = choice ? choice === "dark" : system.matches;
  document.documentElement.dataset.theme = theme.isDark ? "dark" : "light";
  const style = getComputedStyle(document.documentElement);
  for (const name of /** @type {const} */ (["page", "text", "faint", "line", "accent"]))
    theme[name] = style.getPropertyValue(`--${name}`).trim();
  changes.dispatchEvent(new Event("change"));
}

export function switchTheme() {
  const choice = theme.isDark ? "light" : "dark";
  apply(choice);
  try {
    if (theme.isDark === system.matches) localStorage.removeItem(STORAGE_KEY);
    else localStorage.setItem(STORAGE_KEY, choice);
  } catch {
    // The choice then lasts until the page is closed.
  }
}

/** @param {() => void} listener */
export function onThemeChange(listener) {
  changes.addEventListener("change", listener);
}

apply(storedChoice());
system.addEventListener("change", () => apply(storedChoice()));
