# make constants-kind   fits the classifier of kinds anew, in about 10 minutes of one core, and prints its confusions
# make constants-array  the same for the confidence in an array's fixes, in about 15 minutes
# Fitting uses conda-forge's PyTorch, by way of micromamba: Debian's is too old for products in bfloat16.
NETWORKS    := $(BUILD)/fit
FIT_PYTHON  ?= $(NETWORKS)/torch/bin/python
FIT         := OPENBLAS_NUM_THREADS=1 MALLOC_TOP_PAD_=1000000000 PYTHONPATH=fit/common $(FIT_PYTHON) -B
FIT_INPUTS  := $(NETWORKS)/bridge.so $(NETWORKS)/recordings.pickle

# The assembler reads the weights, so the compiler's list of dependencies lacks them.
$(BUILD)/obj/core/kind.o $(shell find $(BUILD) -path '*/core/kind.o' 2>/dev/null): core/kind_weights.bin
$(BUILD)/obj/core/array/cue.o $(shell find $(BUILD) -path '*/core/array/cue.o' 2>/dev/null): core/array/confidence_weights.bin

$(NETWORKS)/torch/bin/python:
	micromamba create --yes --prefix $(abspath $(NETWORKS))/torch --channel conda-forge pytorch-cpu=2.13 scipy pysoundfile

$(NETWORKS)/recordings.pickle: fit/common/recordings.py | $(FIT_PYTHON)
	@scripts/install-packages fit-networks
	@mkdir -p $(@D)
	$(FIT) $< $@

$(NETWORKS)/bridge.so: fit/common/bridge.c core/kind.c core/layers.c core/random.c sim/voice.c core/kind_weights.bin
	@mkdir -p $(@D)
	@$(CC) $(BASE_FLAGS) $(CFLAGS) -fPIC -shared $(filter %.c,$^) $(LIBS) -o $@

.PHONY: constants constants-kind confusions
constants: constants-kind
constants-kind: $(FIT_INPUTS)
	$(FIT) fit/kind/fit_kind.py $^ core/kind_weights.bin tests/core/kind_twin.bin
	@$(SUBMAKE) confusions

confusions: $(FIT_INPUTS)
	$(FIT) fit/kind/confusions.py $^

$(NETWORKS)/fixes: $(BUILD)/obj/fit/array/fixes.o $(BUILD)/libpinna.a
	@mkdir -p $(@D)
	@$(CC) $(LDFLAGS) $^ $(LIBS) -o $@

.PHONY: constants-array
constants: constants-array
constants-array: $(BUILD)/pinna $(NETWORKS)/fixes $(NETWORKS)/recordings.pickle
	$(FIT) fit/array/array_scenes.py $^ $(NETWORKS)/fixes.npz
	$(FIT) fit/array/fit_confidence.py $(NETWORKS)/fixes.npz core/array/confidence_weights.bin tests/core/array/confidence_twin.bin
