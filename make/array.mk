# make accuracy-array   the tables of docs/array.md

.PHONY: accuracy-array
accuracy-array:
	@scripts/install-packages build bench
	@$(SUBMAKE) all $(AIDS)/simulate
	PINNA_BUILD=$(abspath $(BUILD)) OPENBLAS_NUM_THREADS=1 $(PYTHON) -B bench/array_accuracy.py
