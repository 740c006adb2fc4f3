// Answers each request of src/export/script_program.cpp with a program for TensorFlow.js.
"use strict";

const readline = require("node:readline");
const { callSource, definitionsFor } = require("./sources.js");
const { tfjsPackages } = require("./tfjs.js");
const { TABLE } = require("./tfjs_table.js");

/**
 * @typedef {Record<string, any>} Json
 * @typedef {[string, number]} Run an item, and how often it comes
 */

/** @type {Record<string, string>} */
const DTYPES = { f32: "float32", i32: "int32", i64: "int32", bool: "bool" };

const WRONG_ELEMENTS = `\
// A bound is the right answer, then the ends of each acceptable interval; NaN admits NaN.
function wrongElements(name, y, dtype, shape, bounds) {
  const values = Array.from(y.dataSync(), dtype === "float32" ? Math.fround : (got) => got | 0);
  assert.deepStrictEqual([y.dtype, y.shape, values.length], [dtype, shape, bounds.length]);
  return bounds.flatMap(([right, ...ends], i) => {
    const got = values[i];
    const admits = (low, high) => (isNaN(got) ? isNaN(low) : low <= got && got <= high);
    const fits = ends.some((low, k) => k % 2 === 0 && admits(low, ends[k + 1]));
    return fits ? [] : [\`\${name}[\${i}] = \${got}, expected \${right}\`];
  });
}`;

/** @param {string} text */
const numbers = (text) => text.replace(/inf/g, "Infinity").replace(/nan/g, "NaN");

/** @param {Run} run */
const items = ([text, count]) =>
  count === 1 ? numbers(text) : `...Array(${count}).fill(${numbers(text)})`;

/** @param {string[]} lines */
const indented = (lines) => lines.map((line) => line && `  ${line.replace(/\n/g, "\n  ")}`);

/** @param {unknown[]} entries */
const list = (entries) => `[${entries.join(", ")}]`;

/** @param {Json} tensor */
function declaration({ name, dtype, shape, values, as_bits: asBits, text }) {
  const flat = `[${values.map(items).join(", ")}]`.replace(/(.{80,}?,) /g, "$1\n  ");
  const data = asBits ? `new Float32Array(Int32Array.from(${flat}).buffer)` : flat;
  const made = `const ${name} = tf.tensor(${data}, ${list(shape)}, "${DTYPES[dtype]}");`;
  return asBits ? [`// ${name} = ${text}`, made] : [made];
}

/**
 * @param {Json} result
 * @param {string[]} answers
 */
function checks({ name, dtype, shape, tables, row }, answers) {
  const lines = answers.flatMap((answer, i) => [
    `wrong${answers.length > 1 ? `["${answer}"]` : ""}.push(` +
      `...wrongElements("${name}", ${name}, "${DTYPES[dtype]}", ${list(shape)}, [`,
    ...tables[i].map((/** @type {Run} */ [text, count]) => `  ${items([`[${text}]`, count])},`),
    "]).slice(0, 10));",
  ]);
  if (!row) return lines;
  const element = `${name}.dataSync()[${row.first} + ${row.stride} * k]`;
  lines.push(`const row = Array.from({ length: ${row.length} }, (_, k) => ${element});`);
  if (!row.total) return [...lines, "assert.strictEqual(new Set(row).size, row.length);"];
  const [low, high] = row.total.map(numbers);
  return [
    ...lines,
    "const total = row.reduce((sum, value) => sum + value);",
    `assert(${low} <= total && total <= ${high}, \`a row of ${name} adds up to \${total}\`);`,
  ];
}

/**
 * @param {Json} request
 * @param {Json} step
 * @param {string} call
 */
function callLines(request, step, call) {
  const outputs = request.outputs.length > 1 ? list(request.outputs) : request.outputs[0];
  const run = request.seconds
    ? `vm.runInNewContext("run()", { run: () => ${call} }, { timeout: ${request.seconds * 1000} })`
    : call;
  const lines = [`const ${outputs} = ${run};`];
  if (step.output_grads.length === 0) return lines;
  const real = step.inputs.filter((/** @type {Json} */ x) => x.dtype === "f32");
  const names = (/** @type {string} */ prefix) =>
    real.map((/** @type {Json} */ x) => prefix + x.name).join(", ");
  const upstream = step.output_grads[0];
  return [
    ...lines,
    ...declaration(upstream),
    `const [${names("d")}] = tf.grads(() => ${call})([${names("")}], ${upstream.name});`,
  ];
}

/**
 * @param {Json} request
 * @param {Json} step
 * @param {string} call
 */
function stepLines(request, step, call) {
  const given = step.inputs.flatMap(declaration);
  const body = [
    ...callLines(request, step, call),
    ...step.results.flatMap((/** @type {Json} */ result) => checks(result, request.answers)),
  ];
  if (step.duty === "compute") return [...given, ...body];
  if (step.duty === "refuse") body.push('assert.fail("an invalid input was accepted");');
  return [
    ...given,
    "try {",
    ...indented(body),
    "} catch (error) {",
    '  if (["ERR_ASSERTION", "ERR_SCRIPT_EXECUTION_TIMEOUT"].includes(error.code)) throw error;',
    '  console.log("refused, as it may be:", error.message);',
    "}",
  ];
}

/**
 * Gives each tensor a name that the copied helpers leave free.
 * @param {Json} request
 * @param {Set<string>} taken
 * @returns {Json}
 */
function withFreeNames(request, taken) {
  const free = (/** @type {string} */ name) => (taken.has(name) ? `${name}_` : name);
  const renamed = JSON.parse(JSON.stringify(request));
  for (const step of renamed.steps) {
    for (const x of step.inputs) {
      const gradient = step.results.find((/** @type {Json} */ y) => y.name === `d${x.name}`);
      x.name = free(x.name);
      if (gradient) gradient.name = `d${x.name}`;
    }
  }
  return renamed;
}

/**
 * Repeats the statements of a flaky case.
 * @param {Json} request
 * @param {string[]} blocks
 */
function repeated({ rounds, processes }, blocks) {
  if (rounds === 1 && processes === 1) return blocks;
  const attempt = `function attempt() {\n${indented(blocks).join("\n\n")}\n}`;
  const loop = `for (let tries = 0; tries < ${Math.max(rounds, processes)}; ++tries)`;
  const inProcesses = [
    'if (process.argv[2] === "--once") {',
    "  attempt();",
    "} else {",
    '  const { execFileSync } = require("child_process");',
    `  ${loop}`,
    '    execFileSync(process.execPath, [__filename, "--once"], { stdio: "inherit" });',
    "}",
  ];
  return [attempt, processes > 1 ? inProcesses.join("\n") : `${loop} tf.tidy(attempt);`];
}

/**
 * @param {Json} asked
 * @param {string[]} packages
 */
function program(asked, packages) {
  const entry = TABLE.find(
    ({ op, label, dtypes }) =>
      op === asked.op && (label ?? op) === asked.kernel && dtypes.includes(asked.dtype),
  );
  if (!entry) throw new Error("the table has no such kernel");
  const definitions = definitionsFor(entry);
  const callIn = (/** @type {Json} */ step) => {
    /** @type {Record<string, string | number>} */
    const attrs = {};
    for (const a of step.attrs) attrs[a.name] = a.text ?? Number(numbers(a.number));
    const inputs = step.inputs.map((/** @type {Json} */ x) => x.name);
    return callSource(entry, inputs, attrs, asked.dtype);
  };
  const request = withFreeNames(asked, new Set(["var", ...definitions.keys()]));
  const { steps, answers, heading } = request;
  const blocks = steps.map((/** @type {Json} */ step) => {
    const lines = stepLines(request, step, callIn(step));
    return (steps.length > 1 ? ["{", ...indented(lines), "}"] : lines).join("\n");
  });
  const lists = answers.map((/** @type {string} */ answer) => `"${answer}": []`).join(", ");
  const several = answers.length > 1;
  const checked = steps.some((/** @type {Json} */ step) => step.results.length > 0);
  // kerf knows its own programs by the last line of the heading.
  const top = [
    ...[...heading, "", `Fails unless the kernel is right: node ${request.file}`].map((line) =>
      `// ${line}`.trimEnd(),
    ),
    'const assert = require("assert");',
    ...(request.seconds ? ['const vm = require("vm");'] : []),
    `const tf = require("${packages[0]}");`,
    ...packages.slice(1).map((name) => `require("${name}");`),
    'tf.env().set("IS_NODE", false);',
    'tf.setBackend("cpu");',
  ];
  const verdict = several
    ? "// Any one convention is right, if the kernel keeps to it.\n" +
      "assert(Object.values(wrong).some((list) => list.length === 0), JSON.stringify(wrong));"
    : "assert.deepStrictEqual(wrong, []);";
  const start = `const wrong = ${several ? `{ ${lists} }` : "[]"};`;
  const tests = checked
    ? [WRONG_ELEMENTS, ...repeated(request, [start, ...blocks, verdict])]
    : repeated(request, blocks);
  return `${[top.join("\n"), ...definitions.values(), ...tests].join("\n\n")}\n`;
}

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  try {
    const source = program(JSON.parse(line), tfjsPackages(process.argv[4] ?? "."));
    process.stdout.write(`${JSON.stringify({ bytes: Buffer.byteLength(source) })}\n${source}`);
  } catch (error) {
    process.stdout.write(`${JSON.stringify({ error: String(error) })}\n`);
  }
});
