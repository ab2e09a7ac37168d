// Parses text with the C library built for WebAssembly, and prints each tree.
//
//     node parse.mjs pleach.wasm "The owl caught a mouse."
import { readFile } from "node:fs/promises";

const PAGE_BYTES = 65536;
const POINTER_BYTES = 4;
const PLEACH_FORMAT_PENN = 0;

const [modulePath, text] = process.argv.slice(2);
// The module has no imports.
const { instance } = await WebAssembly.instantiate(await readFile(modulePath));
const pleach = instance.exports;

// Any call may grow the memory, which detaches its buffer, so views are created at each use.
const getBytes = (address, length) => new Uint8Array(pleach.memory.buffer, address >>> 0, length);
const readUint32 = (address) => new DataView(pleach.memory.buffer).getUint32(address, true);

// The library's allocator never uses pages that the host adds. They cannot be freed, so a
// long-running host should reuse its buffers.
const allocatePages = (byteCount) =>
    pleach.memory.grow(Math.ceil(byteCount / PAGE_BYTES) || 1) * PAGE_BYTES;

function checkStatus(status) {
    if (status === 0) return;
    const bytes = getBytes(pleach.pleach_last_error());
    throw new Error(new TextDecoder().decode(bytes.subarray(0, bytes.indexOf(0))));
}

const outputAddress = allocatePages(POINTER_BYTES);

function createHandle(constructor, ...parameters) {
    checkStatus(constructor(...parameters, outputAddress));
    return readUint32(outputAddress);
}

const grammar = createHandle(pleach.pleach_grammar_english);
const parser = createHandle(pleach.pleach_parser_new, grammar, 0);
const result = createHandle(pleach.pleach_result_new);

const utf8 = new TextEncoder().encode(text);
const textAddress = allocatePages(utf8.length);
getBytes(textAddress, utf8.length).set(utf8);
checkStatus(pleach.pleach_parse_text(parser, textAddress, utf8.length, result));

let [bufferAddress, bufferSize] = [0, 0];
for (let sentence = 0; sentence < pleach.pleach_result_count(result); sentence++) {
    const writeTree = () => pleach.pleach_result_write(
        result, sentence, PLEACH_FORMAT_PENN, bufferAddress, bufferSize, outputAddress);
    let status = writeTree();
    const length = readUint32(outputAddress);
    if (length >= bufferSize) {
        bufferSize = Math.max(2 * length, PAGE_BYTES);
        bufferAddress = allocatePages(bufferSize);
        status = writeTree();
    }
    checkStatus(status);
    console.log(new TextDecoder().decode(getBytes(bufferAddress, length)));
}

pleach.pleach_result_free(result);
pleach.pleach_parser_free(parser);
pleach.pleach_grammar_free(grammar);
