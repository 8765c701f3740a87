# make test-threads   the live service's tests under the thread sanitizer

THREADS := $(BUILD)/threads
$(eval $(call variant,$(THREADS),-O2 -g1 -fsanitize=thread))

# The assembler reads these files, so the compiler's list of dependencies lacks them.
$(addsuffix /obj/locate/page/assets.o,$(BUILD) $(CHECK) $(THREADS)): $(wildcard locate/page/assets/*)
