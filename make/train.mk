# make accuracy   the tables of docs/method/results.md
# make constants-gaps   the fitted numbers of train/place/

%/tests/train/test_out_of_memory: LDFLAGS += -Wl,--wrap=calloc,--wrap=reallocarray

$(BUILD)/stages: $(BUILD)/obj/bench/stages.o $(BUILD)/libpinna.a
	@$(CC) $(LDFLAGS) $^ $(LIBS) -o $@
BENCH_AIDS += $(BUILD)/stages

.PHONY: accuracy
accuracy:
	@scripts/install-packages build bench
	@$(SUBMAKE) all $(BENCH_AIDS)
	PINNA_BUILD=$(abspath $(BUILD)) OPENBLAS_NUM_THREADS=1 $(PYTHON) -B bench/accuracy.py

$(BUILD)/fit-gaps: $(BUILD)/obj/fit/gaps.o $(BUILD)/libpinna.a
	@$(CC) $(LDFLAGS) $^ $(LIBS) -o $@

.PHONY: constants constants-gaps
constants: constants-gaps
constants-gaps: $(BUILD)/fit-gaps
	rm -f $(BUILD)/gaps.db*
	OPENBLAS_NUM_THREADS=1 $< $(BUILD)/gaps.db >$(BUILD)/gaps.h
	mv $(BUILD)/gaps.h train/place/constants.h
