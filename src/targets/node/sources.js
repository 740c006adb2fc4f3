// Spells a table entry's call as source, so that no second table exists.
"use strict";

const { COPIED_CALLS } = require("./tfjs_table.js");

/** @type {WeakMap<object, string>} */
const expressions = new WeakMap();

/**
 * Stands in for a value of the program, and records the calls and look-ups that are made on it.
 * @param {string} text
 * @returns {any}
 */
function recorder(text) {
  const proxy = new Proxy(() => {}, {
    apply: (_, __, values) => recorder(`${text}(${values.map(sourceOf).join(", ")})`),
    get(_, key) {
      if (typeof key === "symbol") throw new Error(`a call reads ${text}; add it to COPIED_CALLS`);
      return recorder(Number.isNaN(Number(key)) ? `${text}.${key}` : `${text}[${key}]`);
    },
  });
  expressions.set(proxy, text);
  return proxy;
}

/**
 * @param {any} value
 * @returns {string}
 */
function sourceOf(value) {
  if (typeof value === "string") return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map(sourceOf).join(", ")}]`;
  if (value && typeof value === "object") {
    const fields = Object.entries(value).map(([key, field]) => `${key}: ${sourceOf(field)}`);
    return `{ ${fields.join(", ")} }`;
  }
  return expressions.get(value) ?? (Object.is(value, -0) ? "-0" : String(value));
}

/**
 * The expression that calls the library as the adapter does.
 * @param {import("./tfjs_table.js").Entry} entry
 * @param {string[]} names of the inputs
 * @param {import("./tfjs_table.js").Attributes} attrs
 * @param {string} dtype
 */
function callSource({ name, call }, names, attrs, dtype) {
  const [f, tf, ...inputs] = [`tf.${name}`, "tf", ...names].map(recorder);
  if (!call) return sourceOf(f(...inputs));
  if (!COPIED_CALLS.has(call)) return sourceOf(call(f, inputs, attrs, tf, dtype));
  return sourceOf(recorder(call.name)(...[f, inputs, attrs, tf, dtype].slice(0, call.length)));
}

/**
 * The statements that this expression needs, by the names that they define.
 * @param {import("./tfjs_table.js").Entry} entry
 */
function definitionsFor({ call }) {
  const needs = call && COPIED_CALLS.get(call);
  const values = Object.entries(needs ? { ...needs, [call.name]: call } : {});
  return new Map(values.map(([name, value]) => [name, `const ${name} = ${sourceOf(value)};`]));
}

module.exports = { callSource, definitionsFor };
