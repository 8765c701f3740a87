# The simulated rig and the stand-in sound card: optimised and not sanitized, so that they take little of a test's time.
AIDS := $(BUILD)/aids
$(eval $(call variant,$(AIDS),-O3 -g1 -fPIC))

RIG_OBJECTS := $(patsubst %,$(AIDS)/obj/%.o,tests/aids/cast sim/room sim/simulated_rig sim/talker sim/voice \
                 core/error core/memory core/random core/signal/stft)

$(AIDS)/simulate: $(AIDS)/obj/tests/aids/simulate.o $(RIG_OBJECTS)
	@$(CC) $(LDFLAGS) $^ $(LIBS) -o $@

# The card stays loaded once opened, as its world outlives an unplug.
$(AIDS)/card.so: $(patsubst %,$(AIDS)/obj/%.o,tests/aids/card tests/aids/card_mixer tests/aids/world core/sample_format) $(RIG_OBJECTS)
	@$(CC) -shared -Wl,-z,nodelete,-Bsymbolic $(LDFLAGS) $^ $(LIBS) -o $@

TEST_AIDS  += $(AIDS)/simulate $(AIDS)/card.so
BENCH_AIDS += $(AIDS)/simulate $(AIDS)/card.so

# The benchmarks drive the stand-ins through the tests' modules.
export PYTHONPATH := $(abspath tests/program)
export MYPYPATH   := $(PYTHONPATH)
