// Copies what a table's entry needs from the adapter's own source, so that no second table exists.
"use strict";

const fs = require("node:fs");

// The source is formatted, so a top-level statement ends at a line that is not indented.
const DEFINITION = /^(?:const|function|class) (\w+)\b.*(?:\n[ )\]}`].*|\n(?=\n ))*/gm;
const TYPE_COMMENT = /\/\*\* @type .*?\*\/\s*/g;
const STRING_OR_NAME = /"[^"\n]*"|\/\/.*|(?<![\w$]|[^.]\.)[A-Za-z_]\w*(?:\.\w+)?/g;
const ARROW =
  /^\((\w+)(?:, (\[[\w, ]*\]|_)(?:, (\{[\w, ]*\}|\w+)(?:, (tf))?)?)?\) =>\s+([^{][^]*)$/;

function adapterDefinitions() {
  const files = Object.keys(require.cache).filter(
    (file) => file.startsWith(__dirname) && ![__filename, require.main?.filename].includes(file),
  );
  // Of two with one name, the tables' own stands.
  files.sort((a, b) => Number(a.includes("table")) - Number(b.includes("table")));
  /** @type {Map<string, string>} */
  const definitions = new Map();
  for (const file of files.filter((name) => !name.endsWith("/tfjs.js"))) {
    for (const [text, name] of fs.readFileSync(file, "utf8").matchAll(DEFINITION)) {
      if (!text.includes("require(")) definitions.set(name, text.replace(TYPE_COMMENT, ""));
    }
  }
  return definitions;
}

/**
 * @param {string} pattern
 * @returns {string[]}
 */
const namesIn = (pattern) => pattern.match(/\w+/g) ?? [];

/**
 * An arrow function's one expression with the arguments put in, if that is safe.
 * @param {string} source
 * @param {string} callee
 * @param {string[]} inputs
 * @param {Record<string, string>} attrs
 */
function inlined(source, callee, inputs, attrs) {
  const [, f, tensors = "", options = "", , body] = ARROW.exec(source) ?? [];
  if (!body || /=>|[{`]/.test(body)) return null;
  const values = new Map(tensors === "_" ? [] : namesIn(tensors).map((x, i) => [x, inputs[i]]));
  values.set(f, callee);
  for (const [name, value] of Object.entries(attrs)) {
    if (!options.startsWith("{")) values.set(`${options}.${name}`, value);
    else if (namesIn(options).includes(name)) values.set(name, value);
  }
  let whole = true;
  const text = body.replace(STRING_OR_NAME, (word) => {
    const [head, ...rest] = word.split(".");
    whole &&= head !== options || values.has(word);
    return values.get(word) ?? [values.get(head) ?? head, ...rest].join(".");
  });
  return whole ? text : null;
}

class Sources {
  #available = adapterDefinitions();
  /** @type {Map<string, string>} each after those that it needs */
  definitions = new Map();

  /**
   * @param {string} text
   * @param {string[]} open the definitions that are being copied
   */
  #copyNamesIn(text, open = []) {
    const local = [...text.matchAll(/\bconst ([^=]*)=|\(([^()]*)\) =>/g)].flatMap((match) =>
      namesIn(match[1] ?? match[2]),
    );
    for (const word of text.match(STRING_OR_NAME) ?? []) {
      const name = word.split(".")[0];
      const definition = this.#available.get(name);
      if (!definition || [...open, ...local].includes(name)) continue;
      this.#copyNamesIn(definition, [...open, name]);
      this.definitions.set(name, definition);
    }
  }

  /**
   * The expression that calls the library as the adapter does.
   * @param {import("./tfjs_table.js").Entry} entry
   * @param {string[]} inputs
   * @param {Record<string, string>} attrs
   * @param {string} dtype
   */
  call(entry, inputs, attrs, dtype) {
    const callee = `tf.${entry.name}`;
    if (!entry.call) return `${callee}(${inputs.join(", ")})`;
    const source = String(entry.call).replace(TYPE_COMMENT, "");
    const direct = inlined(source, callee, inputs, attrs);
    this.#copyNamesIn(source);
    if (direct) return direct;
    const name = entry.call.name || "call";
    this.definitions.set(name, `const ${name} = ${source};`);
    const options = Object.entries(attrs).map(([key, value]) => `${key}: ${value}`);
    const all = [callee, `[${inputs.join(", ")}]`, `{ ${options.join(", ")} }`, "tf", `"${dtype}"`];
    return `${name}(${all.slice(0, entry.call.length).join(", ")})`;
  }
}

module.exports = { Sources };
