// scripts/lint installs eslint and puts it on NODE_PATH.
const { configs } = require("@eslint/js");

module.exports = [
  configs.recommended,
  {
    languageOptions: { sourceType: "commonjs" },
    rules: {
      eqeqeq: "error",
      "max-len": ["error", { code: 100 }],
      // tsc finds undefined names, and knows Node's globals.
      "no-undef": "off",
      "no-var": "error",
      "prefer-const": "error",
    },
  },
];
