# make accuracy-array   errors of simulated arrays of five shapes

.PHONY: accuracy-array
accuracy-array:
	@scripts/install-packages build bench
	@$(SUBMAKE) all $(AIDS)/simulate
	PINNA_BUILD=$(abspath $(BUILD)) OPENBLAS_NUM_THREADS=1 $(PYTHON) -B bench/array_accuracy.py
