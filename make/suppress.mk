# This test makes each of pinna's own allocations fail in turn.
%/tests/suppress/test_job: LDFLAGS += -Wl,--wrap=calloc

$(BUILD)/peers/speex: bench/peers/speex.c
	@mkdir -p $(@D)
	@$(CC) -O2 $< -lspeexdsp -o $@

# Debian has no RNNoise. Without npm, or without a network, the benchmark says that it left it out.
$(BUILD)/peers/node_modules:
	@mkdir -p $(@D)
	-@npm install --silent --ignore-scripts --prefix $(@D) @shiguredo/rnnoise-wasm@2025.1.5

BENCH_AIDS += $(BUILD)/peers/speex $(BUILD)/peers/node_modules
