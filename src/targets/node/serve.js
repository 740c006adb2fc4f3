// Serves TensorFlow.js to kerf over the pipe protocol (docs/protocol.md).
"use strict";

const { Console } = require("node:console");
const { loadTfjs } = require("./tfjs.js");
const { PROTOCOL_VERSION, Unsupported, receive, send } = require("./wire.js");

/** @param {unknown} error */
function describe(error) {
  if (!(error instanceof Error)) return String(error);
  const frames = (error.stack ?? "").split("\n").filter((line) => /^\s+at /.test(line));
  return [`${error.name}: ${error.message.replace(/\s+/g, " ")}`, ...frames].join("\n");
}

/** @param {string[]} words */
function loadTarget(words) {
  const [name, flag = "--node-dir", folder = "."] = words;
  if (name !== "tfjs" || flag !== "--node-dir" || words.length > 3) {
    throw new Error("usage: node serve.js tfjs [--node-dir DIR]");
  }
  return loadTfjs(folder);
}

/**
 * @param {ReturnType<typeof loadTfjs>} target
 * @param {import("./wire.js").Request} request
 */
function answer(target, request) {
  let outputs;
  try {
    outputs = target.call(request);
  } catch (error) {
    if (error instanceof Unsupported) send({ status: "unsupported", message: error.message });
    else send({ status: "refused", message: describe(error) });
    return;
  }
  const headers = outputs.map(
    (tensor) => tensor && { dtype: tensor.dtype, shape: tensor.shape, bytes: tensor.data.length },
  );
  const tensors = outputs.flatMap((tensor) => tensor ?? []);
  send({ status: "ok", outputs: headers }, tensors);
}

function main() {
  // Standard output is the connection.
  globalThis.console = new Console(process.stderr);
  let target;
  try {
    target = loadTarget(process.argv.slice(2));
  } catch (error) {
    const text = error instanceof Error ? error.message : String(error);
    send({ kerf_protocol: PROTOCOL_VERSION, error: text.split("\n")[0] });
    process.exit(2);
  }
  const { version, kernels, unsupported } = target;
  send({ kerf_protocol: PROTOCOL_VERSION, version, forks: false, kernels, unsupported });
  for (let request = receive(); request; request = receive()) answer(target, request);
}

main();
