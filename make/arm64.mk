# make test-arm64   cross-builds for the Raspberry Pi, and runs the unit tests and tests/arm64 under qemu-user

# GCC 12 for arm64 crashes when it vectorises a loop that takes fmax or fmin over floats. On x86-64 they are calls anyway.
BASE_FLAGS += -fno-builtin-fmax -fno-builtin-fmin

ARM64      := $(BUILD)/arm64
SYSROOT    := $(abspath $(ARM64)/sysroot)
ARM64_RUN  := qemu-aarch64 -cpu cortex-a72 -L $(SYSROOT)
ARM64_MAKE  = PKG_CONFIG_SYSROOT_DIR=$(SYSROOT) \
              PKG_CONFIG_LIBDIR=$(SYSROOT)/usr/lib/aarch64-linux-gnu/pkgconfig:$(SYSROOT)/usr/share/pkgconfig \
              $(SUBMAKE) BUILD=$(ARM64) CC='aarch64-linux-gnu-gcc --sysroot=$(SYSROOT)' AR=aarch64-linux-gnu-ar
ARM64_TESTS := $(UNIT_TESTS:$(CHECK)/%=$(ARM64)/%)

$(SYSROOT).done: packages.txt scripts/make-arm64-sysroot
	rm -rf $(SYSROOT)
	scripts/make-arm64-sysroot $(SYSROOT)
	@touch $@

.PHONY: test-arm64
test-arm64:
	@scripts/install-packages build test arm64
	@$(SUBMAKE) all $(SYSROOT).done
	@$(ARM64_MAKE) $(ARM64)/pinna $(ARM64_TESTS)
	@set -e; for test in $(ARM64_TESTS); do OPENBLAS_NUM_THREADS=1 $(ARM64_RUN) $$test; done
	PINNA_BUILD=$(abspath $(BUILD)) ARM64_RUN='$(ARM64_RUN)' $(PYTHON) -B -m pytest tests/arm64
