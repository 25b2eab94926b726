import js from "@eslint/js";
import globals from "globals";

const asMarkup = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe"];

export default [
  { ignores: ["vendor/libraries.js", "vendor/math.js"] },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: {
      eqeqeq: "error",
      "prefer-const": "error",
      "no-restricted-properties": ["error", ...asMarkup.map((property) => ({ property, message: "Text stays text." }))],
    },
  },
  { files: ["tests/**", "vendor/update.js"], languageOptions: { globals: globals.node } },
];
