# make constants-kind       fits the classifier of kinds anew, in about 20 minutes of one core. The suppressor must follow
# make confusions           shows how it does on recordings that it was not fitted on
# make constants-array      fits the confidence in an array's fixes anew, in about 10 minutes
# make constants-suppress   fits the suppressor's network anew, in about 90 minutes; it can be stopped and started again
# Fitting uses conda-forge's PyTorch, by way of micromamba: Debian's is too old for products in bfloat16.
NETWORKS    := $(BUILD)/fit
FIT_PYTHON  ?= $(NETWORKS)/torch/bin/python
# malloc is to keep its memory, or page faults take nearly half of each step.
FIT         := OPENBLAS_NUM_THREADS=1 MALLOC_MMAP_MAX_=0 MALLOC_TRIM_THRESHOLD_=2000000000 PYTHONPATH=fit/common \
               $(FIT_PYTHON) -B
# All that a stream of the suppressor needs, here and in the plug-in.
STREAM_SOURCES := $(addprefix core/,error.c kind.c layers.c memory.c random.c manifold/extension.c signal/stft.c) \
                  $(filter-out %/recording.c,$(wildcard core/suppress/*.c))
FIT_INPUTS  := $(NETWORKS)/bridge.so $(NETWORKS)/recordings.pickle

# The assembler reads the weights, so the compiler's list of dependencies lacks them.
$(BUILD)/obj/core/kind.o $(shell find $(BUILD) -path '*/core/kind.o' 2>/dev/null): core/kind_weights.bin
$(BUILD)/obj/core/array/cue.o $(shell find $(BUILD) -path '*/core/array/cue.o' 2>/dev/null): core/array/confidence_weights.bin
$(BUILD)/obj/core/suppress/network.o $(shell find $(BUILD) -path '*/suppress/network.o' 2>/dev/null): \
    core/suppress/weights.bin

# Under the sanitizers the layers are thirty times slower, so only the unit tests have them so.
$(CHECK)/pinna: private LDFLAGS += $(BUILD)/obj/core/layers.o
$(CHECK)/pinna: | $(BUILD)/obj/core/layers.o

$(NETWORKS)/torch/bin/python:
	micromamba create --yes --prefix $(abspath $(NETWORKS))/torch --channel conda-forge pytorch-cpu=2.13 scipy pysoundfile

$(NETWORKS)/recordings.pickle: fit/common/debian_sounds.py | $(FIT_PYTHON)
	@scripts/install-packages fit-networks
	@mkdir -p $(@D)
	$(FIT) $< $@

$(NETWORKS)/bridge.so: fit/common/bridge.c sim/voice.c $(STREAM_SOURCES) \
                       core/kind_weights.bin core/suppress/weights.bin
	@mkdir -p $(@D)
	@$(CC) $(BASE_FLAGS) $(CFLAGS) -fPIC -fno-semantic-interposition -shared -Wl,--gc-sections $(filter %.c,$^) $(LIBS) -o $@

.PHONY: constants constants-kind constants-suppress confusions
constants: constants-kind constants-suppress
constants-suppress: $(FIT_INPUTS)
	$(FIT) fit/suppress/fit_suppress.py $^ $(NETWORKS)/suppress.pt core/suppress/weights.bin tests/core/suppress/twin.bin
	rm $(NETWORKS)/suppress.pt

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
