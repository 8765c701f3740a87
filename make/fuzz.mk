# make fuzz    runs each tests/fuzz/fuzz_*.c under libFuzzer for FUZZ_SECONDS; ONLY='manifest model' narrows it.
# tests/fuzz/NAME/, where there is one, holds first inputs. An input that fails is left in $(FUZZ).

FUZZ         := $(BUILD)/fuzz
FUZZ_SECONDS ?= 600
# Clang's own assembler cannot check the size of the weights that BUILD_IN includes.
FUZZ_FLAGS   := -O1 -g1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all \
                -fno-integrated-as -Wno-pass-failed -Wno-missing-field-initializers
FUZZERS       = $(or $(ONLY),$(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c)))

$(eval $(call variant,$(FUZZ),$$(FUZZ_FLAGS)))
$(FUZZ)/%: CC := clang
$(FUZZ)/tests/%: LDFLAGS += -fsanitize=fuzzer

.PHONY: fuzz
fuzz:
	@scripts/install-packages build test fuzz
	@$(MAKE) --no-print-directory $(FUZZERS:%=fuzz-%)

fuzz-%: $(FUZZ)/tests/fuzz/fuzz_%
	@mkdir -p $(FUZZ)/corpus/$*
	OPENBLAS_NUM_THREADS=1 $< -max_total_time=$(FUZZ_SECONDS) -timeout=20 -verbosity=0 -print_final_stats=1 \
	    -artifact_prefix=$(FUZZ)/$*- $(FUZZ)/corpus/$* $(wildcard tests/fuzz/$*)
