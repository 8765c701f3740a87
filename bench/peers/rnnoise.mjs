// RNNoise, as WebAssembly, on raw 16-bit samples at 48 kHz. Usage: node rnnoise.mjs MODULE IN OUT
// The output is 20 ms late.
import { readFileSync, writeFileSync } from "node:fs";

globalThis.window = {}; // the module was built for browsers, and looks for this
const [module, input, output] = process.argv.slice(2);
const rnnoise = await (await import(module)).Rnnoise.load();
const state = rnnoise.createDenoiseState();
const samples = new Int16Array(new Uint8Array(readFileSync(input)).buffer);
const frame = new Float32Array(rnnoise.frameSize);
for (let start = 0; start + frame.length <= samples.length; start += frame.length) {
    frame.set(samples.subarray(start, start + frame.length));
    state.processFrame(frame);
    samples.set(frame, start);
}
writeFileSync(output, samples);
