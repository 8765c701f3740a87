# The simulated rig for tests and benchmarks. It is optimised and not sanitized, so that it takes little of their time.
AIDS := $(BUILD)/aids
$(eval $(call variant,$(AIDS),-O3 -g1 -fPIC))

RIG_OBJECTS := $(patsubst %,$(AIDS)/obj/%.o,acquire/room acquire/simulated_rig core/error core/memory core/random core/stft)

$(AIDS)/simulate: $(AIDS)/obj/tests/aids/simulate.o $(RIG_OBJECTS)
	@$(CC) $(LDFLAGS) $^ $(LIBS) -o $@

TEST_AIDS  += $(AIDS)/simulate
BENCH_AIDS += $(AIDS)/simulate
