import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  {
    // The scripts reach the page as they are written: no modules and no build step.
    languageOptions: { sourceType: "script", globals: globals.browser },
    rules: { eqeqeq: "error", "no-eval": "error", "no-var": "error", "prefer-const": "error" },
  },
  {
    // The exercises' scripts import an editor from npm, so they alone are bundled.
    files: ["book/_ext/page/*.mjs"],
    languageOptions: { sourceType: "module" },
  },
  {
    // The model keeps its Python names, though a browser has a Cache and a Translator of its own.
    files: ["src/**/web/model/*.js"],
    rules: { "no-redeclare": ["error", { builtinGlobals: false }] },
  },
];
