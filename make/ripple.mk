# make constants-ripple   the fitted numbers of the ripple cue

# The files that use those numbers are built again with variables in their place, and are linked before the library.
RIPPLE_FITTED := $(shell grep -l core/ripple/constants.h core/ripple/*.c train/ripple/*.c)
RIPPLE_SPEECH := /usr/share/pocketsphinx/test/data/librivox/sense_and_sensibility_01_austen_64kb-0870.wav

$(BUILD)/fit-ripple: $(RIPPLE_FITTED) $(wildcard fit/ripple/*) $(BUILD)/libpinna.a
	@$(CC) $(BASE_FLAGS) $(CFLAGS) -include fit/ripple/variables.h $(LDFLAGS) $(filter-out %.h,$^) $(LIBS) -o $@

.PHONY: constants constants-ripple
constants: constants-ripple
constants-ripple: $(BUILD)/fit-ripple
	rm -rf $(BUILD)/ripple-rooms && mkdir $(BUILD)/ripple-rooms
	OPENBLAS_NUM_THREADS=1 $< $(BUILD)/ripple-rooms $(RIPPLE_SPEECH) >$(BUILD)/ripple.h
	rm -r $(BUILD)/ripple-rooms
	mv $(BUILD)/ripple.h core/ripple/constants.h
