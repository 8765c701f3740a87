# make test-threads   the live service's and the library's tests under the thread sanitizer

THREADS := $(BUILD)/threads
$(eval $(call variant,$(THREADS),-O2 -g1 -fsanitize=thread))

# The assembler reads these files, so the compiler's list of dependencies lacks them.
$(addsuffix /obj/serve/page/page.o,$(BUILD) $(CHECK) $(THREADS)): $(wildcard serve/page/assets/*)

$(AIDS)/allocations.so: $(AIDS)/obj/tests/aids/allocations.o
	@$(CC) -shared $(LDFLAGS) $^ -o $@
TEST_AIDS += $(AIDS)/allocations.so

.PHONY: test-threads
test-threads:
	@scripts/install-packages build test servers
	@$(SUBMAKE) $(CHECK)/pinna $(THREADS)/pinna $(TEST_AIDS) $(THREADS)/tests/library/test_pinna.run
	@SERVE_VARIANT=threads TSAN_OPTIONS=exitcode=99 $(MAKE) --no-print-directory program-tests ONLY='-n 4 tests/program/test_serve*.py tests/program/clients/test_mqtt.py'
