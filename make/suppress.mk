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

# The assembler reads the weights, so the compiler's list of dependencies lacks them.
SUPPRESS_WEIGHTS := core/suppress/estimate/weights.bin
$(BUILD)/obj/core/suppress/estimate/network.o $(shell find $(BUILD) -name network.o 2>/dev/null): $(SUPPRESS_WEIGHTS)

# make constants-suppress   fits the suppressor's network anew, in about 20 minutes of one core
$(BUILD)/fit/rows.so: fit/suppress/rows.c $(addprefix core/,suppress/bands.c suppress/framing.c \
                      suppress/estimate/features.c signal/stft.c memory.c error.c)
	@mkdir -p $(@D)
	@$(CC) $(BASE_FLAGS) $(CFLAGS) -fPIC -shared $^ $(LIBS) -o $@

.PHONY: constants constants-suppress
constants: constants-suppress
constants-suppress:
	@scripts/install-packages build fit-suppress
	@$(SUBMAKE) $(BUILD)/fit/rows.so
	OPENBLAS_NUM_THREADS=1 $(PYTHON) -B fit/suppress/fit.py $(BUILD)/fit/rows.so $(SUPPRESS_WEIGHTS)
