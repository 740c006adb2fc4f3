// Messages on stdin and stdout: a line of JSON, then the bytes of its tensors.
"use strict";

const fs = require("node:fs");

const PROTOCOL_VERSION = 1;

/**
 * @typedef {{dtype: string, shape: number[], data: Uint8Array}} RawTensor
 * @typedef {{dtype: string, shape: number[], bytes: number}} TensorHeader
 * @typedef {object} Request
 * @property {string} call
 * @property {number} kernel
 * @property {string} dtype
 * @property {Record<string, number | string>} attrs
 * @property {RawTensor[]} inputs
 * @property {RawTensor[]} outputGrads
 */

/** A case that the library cannot express: neither a pass nor a finding. */
class Unsupported extends Error {}

/** @type {Record<string, number>} */
const NON_FINITE = { inf: Infinity, "-inf": -Infinity, nan: NaN };

const block = Buffer.alloc(1 << 16);
let unread = Buffer.alloc(0);

/** Returns false once kerf has closed its end. */
function readMore() {
  const count = fs.readSync(0, block);
  unread = Buffer.concat([unread, block.subarray(0, count)]);
  return count > 0;
}

/**
 * A copy, so that it is aligned for any dtype.
 * @param {number} count
 */
function take(count) {
  const taken = new Uint8Array(unread.subarray(0, count));
  unread = unread.subarray(count);
  return taken;
}

/** @param {TensorHeader[]} headers */
function takeTensors(headers) {
  return headers.map(({ dtype, shape, bytes }) => ({ dtype, shape, data: take(bytes) }));
}

/** @returns {Request | null} null once kerf has closed its end */
function receive() {
  while (!unread.includes("\n")) if (!readMore()) return null;
  const header = JSON.parse(Buffer.from(take(unread.indexOf("\n") + 1)).toString());
  /** @type {{inputs: TensorHeader[], output_grads?: TensorHeader[]}} */
  const { inputs, output_grads: outputGrads = [] } = header;
  const bytes = [...inputs, ...outputGrads].reduce((sum, tensor) => sum + tensor.bytes, 0);
  while (unread.length < bytes) if (!readMore()) return null;
  const attrs = Object.entries(header.attrs).map(([name, v]) => [name, NON_FINITE[v] ?? v]);
  return {
    call: header.call,
    kernel: header.kernel,
    dtype: header.dtype,
    attrs: Object.fromEntries(attrs),
    inputs: takeTensors(inputs),
    outputGrads: takeTensors(outputGrads),
  };
}

/**
 * @param {object} header
 * @param {RawTensor[]} tensors
 */
function send(header, tensors = []) {
  const line = Buffer.from(`${JSON.stringify(header)}\n`);
  const message = Buffer.concat([line, ...tensors.map(({ data }) => data)]);
  for (let sent = 0; sent < message.length; ) sent += fs.writeSync(1, message, sent);
}

module.exports = { PROTOCOL_VERSION, Unsupported, receive, send };
