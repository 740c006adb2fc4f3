// TensorFlow.js on its plain CPU backend.
"use strict";

const { createRequire } = require("node:module");
const path = require("node:path");
const { Unsupported } = require("./wire.js");

/**
 * @typedef {import("./wire.js").RawTensor} RawTensor
 * @typedef {object} Entry
 * @property {string} op
 * @property {string[]} dtypes
 * @property {string} name the library's function
 * @property {(f: any, inputs: any[], attrs: Record<string, number>) => any} [call]
 * @property {boolean} [backward]
 * @property {number[]} [indexOutputs] outputs that are i64 to kerf and int32 to the library
 */

/** @type {NonNullable<Entry["call"]>} */
const directly = (f, inputs) => f(...inputs);
/** @type {Entry["call"]} */
const alongRows = (f, [x]) => f(x, 1);
/** @type {Entry["call"]} */
const uniform = (f, _, { n, low, high, seed }) => f([n], low, high, "float32", seed);
/** @type {Entry["call"]} */
const fillEmptyRows = (f, inputs) => {
  const filled = f(...inputs);
  return [
    filled.outputIndices,
    filled.outputValues,
    filled.emptyRowIndicator,
    filled.reverseIndexMap,
  ];
};

const F32 = ["f32"];
const NUMBERS = ["f32", "i32"];

/** @type {Entry[]} */
const TABLE = [
  { op: "exp", dtypes: F32, name: "exp", backward: true },
  { op: "log", dtypes: F32, name: "log", backward: true },
  { op: "sqrt", dtypes: F32, name: "sqrt", backward: true },
  { op: "tanh", dtypes: F32, name: "tanh", backward: true },
  { op: "sum", dtypes: NUMBERS, name: "sum", call: alongRows, backward: true },
  { op: "max", dtypes: NUMBERS, name: "max", call: alongRows, backward: true },
  { op: "argmax", dtypes: NUMBERS, name: "argMax", call: alongRows, indexOutputs: [0] },
  { op: "logsumexp", dtypes: F32, name: "logSumExp", call: alongRows, backward: true },
  { op: "softmax", dtypes: F32, name: "softmax", backward: true },
  { op: "matmul", dtypes: F32, name: "matMul", backward: true },
  { op: "random_uniform", dtypes: F32, name: "randomUniform", call: uniform },
  {
    op: "sparse_fill_empty_rows",
    dtypes: NUMBERS,
    name: "sparse.sparseFillEmptyRows",
    call: fillEmptyRows,
    indexOutputs: [0, 3],
  },
];

/** @type {Record<string, string>} */
const KERF_DTYPES = { float32: "f32", int32: "i32", bool: "bool" };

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
  const values = widens ? BigInt64Array.from(held, BigInt) : held;
  return {
    dtype: widens ? "i64" : (KERF_DTYPES[tensor.dtype] ?? tensor.dtype),
    shape: tensor.shape,
    data: new Uint8Array(values.buffer, values.byteOffset, values.byteLength),
  };
}

/** @param {string} folder */
function requireTfjs(folder) {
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
  const [tf] = packages.map((name) => requireThere(name));
  // Silences the advice to install the native backend.
  tf.env().set("IS_NODE", false);
  tf.setBackend("cpu");
  return tf;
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
    const forward = (/** @type {any[]} */ ...inputs) =>
      (entry.call ?? directly)(find(entry), inputs, request.attrs);
    const inputs = request.inputs.map((raw) => toTensor(tf, raw));
    if (request.call === "backward") {
      /** @type {any[]} */
      const grads = tf.grads(forward)(inputs, toTensor(tf, request.outputGrads[0]));
      return grads.map((grad) => toRaw(grad, false));
    }
    const outputs = [forward(...inputs)].flat();
    return outputs.map((output, i) => toRaw(output, entry.indexOutputs?.includes(i) ?? false));
  }

  return {
    version: String(tf.version_core),
    kernels: entries.map(({ op, dtypes, backward = false }) => ({
      op,
      dtypes,
      backward: backward && hasGradients,
    })),
    unsupported: TABLE.filter((entry) => !find(entry)).map(({ op, dtypes }) => ({ op, dtypes })),
    /** @param {import("./wire.js").Request} request */
    call(request) {
      /** @type {RawTensor[]} */
      let outputs = [];
      tf.tidy(() => {
        outputs = run(request);
      });
      return outputs;
    },
  };
}

module.exports = { loadTfjs };
