import js from "@eslint/js";
import globals from "globals";

// The scripts run under Node, and use the names of WebGPU that a browser has.
export default [
  js.configs.recommended,
  { languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
