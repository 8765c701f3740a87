// RNNoise, as WebAssembly, on raw floats at 48 kHz and 16-bit scale. Usage: node rnnoise.mjs MODULE IN OUT
// The output is two frames late.
import { readFileSync, writeFileSync } from "node:fs";

globalThis.window = {}; // the module was built for browsers, and looks for this
const [module, input, output] = process.argv.slice(2);
const rnnoise = await (await import(module)).Rnnoise.load();
const state = rnnoise.createDenoiseState();
const samples = new Float32Array(new Uint8Array(readFileSync(input)).buffer);
for (let start = 0; start + rnnoise.frameSize <= samples.length; start += rnnoise.frameSize)
    state.processFrame(samples.subarray(start, start + rnnoise.frameSize));
writeFileSync(output, samples);
