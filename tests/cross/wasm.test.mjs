// Tests of the WebAssembly module that PLEACH_WASM names. Run by tests/cross/wasm.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import test from "node:test";

const PLEACH_ERROR_IO = 7;
const PLEACH_ERROR_UNSUPPORTED = 12;

const modulePath = process.env.PLEACH_WASM;
const module = new WebAssembly.Module(readFileSync(modulePath));
const pleach = new WebAssembly.Instance(module).exports;
const outputAddress = pleach.memory.grow(1) * 65536;
const textAddress = outputAddress + 4;
const textLength = Buffer.from(pleach.memory.buffer).write("Owls hunt.", textAddress);

function createHandle(constructor, ...parameters) {
    assert.equal(constructor(...parameters, outputAddress), 0);
    return new DataView(pleach.memory.buffer).getUint32(outputAddress, true);
}

test("the module has no imports and uses simd128", () => {
    assert.deepEqual(WebAssembly.Module.imports(module), []);
    const [features] = WebAssembly.Module.customSections(module, "target_features");
    assert.match(new TextDecoder().decode(features), /simd128/);
});

test("the example parses a document", () => {
    const text = "The owl caught a mouse. The café closed.";
    const output = execFileSync(process.execPath, ["examples/parse.mjs", modulePath, text]);
    assert.match(output.toString(), /^\(ROOT .*\(NP \(DT a\) \(NN mouse\)\).*\n\(ROOT .* café\).*\n$/);
});

test("opening a file is an error", () => {
    assert.equal(pleach.pleach_grammar_open(textAddress, outputAddress), PLEACH_ERROR_IO);
});

for (const option of ["time_limit", "sentence_timeout"]) {
    test(`${option} is an error without a clock`, () => {
        const options = createHandle(pleach.pleach_options_new);
        assert.equal(pleach[`pleach_options_set_${option}`](options, 60), 0);
        const grammar = createHandle(pleach.pleach_grammar_english);
        const parser = createHandle(pleach.pleach_parser_new, grammar, options);
        const result = createHandle(pleach.pleach_result_new);
        const status = pleach.pleach_parse_text(parser, textAddress, textLength, result);
        assert.equal(status, PLEACH_ERROR_UNSUPPORTED);
    });
}
