# make accuracy-array   the tables of docs/array.md

$(BUILD)/walk_stages: $(BUILD)/obj/bench/walk_stages.o $(BUILD)/libpinna.a
	@$(CC) $(LDFLAGS) $^ $(LIBS) -o $@

.PHONY: accuracy-array
accuracy-array:
	@scripts/install-packages build bench
	@$(SUBMAKE) all $(BUILD)/walk_stages $(AIDS)/simulate
	PINNA_BUILD=$(abspath $(BUILD)) OPENBLAS_NUM_THREADS=1 $(PYTHON) -B bench/array_accuracy.py
	PINNA_BUILD=$(abspath $(BUILD)) OPENBLAS_NUM_THREADS=1 $(PYTHON) -B bench/walks.py
