import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["build/", "build-*/"] },
  js.configs.recommended,
  { files: ["src/**"], languageOptions: { sourceType: "script", globals: globals.browser } },
  { files: ["web/**"], languageOptions: { globals: globals.browser } },
  { files: ["tests/**", "bench/**"], languageOptions: { globals: globals.node } },
  // Parts of these are sent to a page.
  { files: ["tests/**/*.mjs", "bench/*.mjs"], languageOptions: { globals: globals.browser } },
];
