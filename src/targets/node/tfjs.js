// TensorFlow.js on its plain CPU backend.
"use strict";

const { createRequire } = require("node:module");
const path = require("node:path");
const { TABLE } = require("./tfjs_table.js");
const { Unsupported } = require("./wire.js");

/**
 * @typedef {import("./wire.js").RawTensor} RawTensor
 * @typedef {import("./tfjs_table.js").Entry} Entry
 */

// How the library says that it has no code for a case.
const LACKS_KERNEL = /not registered for backend|gradient function not found|not yet supported/i;

/** @type {Record<string, string>} */
const KERF_DTYPES = { float32: "f32", int32: "i32", bool: "bool" };
/** @type {Record<string, any>} */
const ARRAYS = { float32: Float32Array, int32: Int32Array, bool: Uint8Array };

/** @param {bigint} index */
function narrowed(index) {
  if (BigInt.asIntN(32, index) !== index) throw new Unsupported("tfjs has 32-bit indices");
  return Number(index);
}

/**
 * @param {any} tf
 * @param {RawTensor} raw
 */
function toTensor(tf, { dtype, shape, data: { buffer } }) {
  if (dtype === "f32") return tf.tensor(new Float32Array(buffer), shape, "float32");
  if (dtype === "bool") return tf.tensor(new Uint8Array(buffer), shape, "bool");
  const values =
    dtype === "i64" ? Int32Array.from(new BigInt64Array(buffer), narrowed) : new Int32Array(buffer);
  return tf.tensor(values, shape, "int32");
}

/**
 * The shape and dtype that the tensor reports, with all the values that it holds.
 * @param {any} tensor
 * @param {boolean} isIndex
 * @returns {RawTensor}
 */
function toRaw(tensor, isIndex) {
  const widens = isIndex && tensor.dtype === "int32";
  const held = tensor.dataSync();
  // A cast that loses nothing keeps the array of the old dtype.
  const values = widens
    ? BigInt64Array.from(held, BigInt)
    : (ARRAYS[tensor.dtype]?.from(held) ?? held);
  return {
    dtype: widens ? "i64" : (KERF_DTYPES[tensor.dtype] ?? tensor.dtype),
    // JSON has no NaN, and no right size is negative.
    shape: tensor.shape.map((/** @type {number} */ size) => (Number.isInteger(size) ? size : -1)),
    data: new Uint8Array(values.buffer, values.byteOffset, values.byteLength),
  };
}

/**
 * The library first, and then its backend if that is a package of its own.
 * @param {string} folder
 */
function tfjsPackages(folder) {
  const requireThere = createRequire(path.resolve(folder, "index.js"));
  const isThere = (/** @type {string} */ name) => {
    try {
      return Boolean(requireThere.resolve(name));
    } catch {
      return false;
    }
  };
  const parts = ["@tensorflow/tfjs-core", "@tensorflow/tfjs-backend-cpu"];
  const packages = [["@tensorflow/tfjs"], parts].find((names) => names.every(isThere));
  if (!packages) {
    const remedy = "run `npm install @tensorflow/tfjs` there, or give another --node-dir";
    throw new Error(`${path.resolve(folder)} has no TensorFlow.js; ${remedy}`);
  }
  return packages;
}

/** @param {string} folder */
function requireTfjs(folder) {
  const requireThere = createRequire(path.resolve(folder, "index.js"));
  const [tf] = tfjsPackages(folder).map((name) => requireThere(name));
  // Silences the advice to install the native backend.
  tf.env().set("IS_NODE", false);
  tf.setBackend("cpu");
  return tf;
}

/**
 * @param {Entry} entry
 * @param {boolean} hasGradients
 */
function helloFor(entry, hasGradients) {
  return {
    op: entry.op,
    name: entry.label,
    dtypes: entry.dtypes,
    backward: hasGradients && (entry.backward ?? true),
    settings: entry.settings,
    fixed_attrs: entry.fixed,
    requirements: entry.requires ? [entry.requires] : [],
    any_rank: entry.anyRank ?? true,
  };
}

/**
 * One for each input, and null for those that are not real.
 * @param {any} tf
 * @param {(inputs: any[]) => any} forward
 * @param {any[]} inputs
 * @param {any} outputGrad
 */
function gradients(tf, forward, inputs, outputGrad) {
  const real = inputs.filter((input) => input.dtype === "float32");
  /** @type {any[]} */
  const grads = tf.grads(() => forward(inputs))(real, outputGrad);
  return inputs.map((input) =>
    real.includes(input) ? toRaw(grads[real.indexOf(input)], false) : null,
  );
}

/** @param {string} folder */
function loadTfjs(folder) {
  const tf = requireTfjs(folder);
  const find = (/** @type {Entry} */ entry) =>
    entry.name.split(".").reduce((at, part) => at?.[part], tf);
  const entries = TABLE.filter(find);
  // tfjs-core alone registers none.
  const hasGradients = Boolean(tf.getGradient("Exp"));

  /** @param {import("./wire.js").Request} request */
  function run(request) {
    const entry = entries[request.kernel];
    const f = find(entry);
    const forward = (/** @type {any[]} */ inputs) =>
      entry.call ? entry.call(f, inputs, request.attrs, tf, request.dtype) : f(...inputs);
    const inputs = request.inputs.map((raw) => toTensor(tf, raw));
    if (request.call === "backward") {
      return gradients(tf, forward, inputs, toTensor(tf, request.outputGrads[0]));
    }
    const outputs = [forward(inputs)].flat();
    return outputs.map((output, i) => toRaw(output, entry.indexOutputs?.includes(i) ?? false));
  }

  return {
    version: String(tf.version_core),
    kernels: entries.map((entry) => helloFor(entry, hasGradients)),
    unsupported: TABLE.filter((entry) => !find(entry)).map(({ op, dtypes }) => ({ op, dtypes })),
    /** @param {import("./wire.js").Request} request */
    call(request) {
      /** @type {(RawTensor | null)[]} */
      let outputs = [];
      try {
        tf.tidy(() => {
          outputs = run(request);
        });
      } catch (error) {
        const lacksKernel = error instanceof Error && LACKS_KERNEL.test(error.message);
        throw lacksKernel ? new Unsupported(error.message) : error;
      }
      return outputs;
    },
  };
}

module.exports = { loadTfjs, tfjsPackages };
