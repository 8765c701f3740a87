# make          build/pinna, the library build/libpinna.so and the plug-in build/pinna_ladspa.so; installs nothing
# make demo     a simulated calibration from end to end, and two people's voices parted
# make test     the tests that need no browser or broker, under the address and undefined-behaviour sanitizers
# make bench    speed and memory beside other programs
# make lint     formatting, static analysis and strict warnings; FILES='...' narrows it
# demo, test and bench first install the packages that they lack. More targets are in make/.

BUILD      ?= build
PYTHON     ?= /usr/bin/python3
PKG_CONFIG ?= pkg-config
CFLAGS     ?= -O3 -g
VERSION    := 0.3.0

LIBRARIES := alsa fftw3f openblas lapacke arpack sqlite3 libcjson sndfile soxr inih libsystemd libmosquitto libmicrohttpd \
             libxxhash libpng libutf8proc libmpg123
WARNINGS  := -Wall -Wextra -Wpedantic -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wundef \
             -Wwrite-strings -Wcast-qual -Wno-psabi
# These let loops vectorise without giving up NaN and infinity, on which the input checks rely.
ARITHMETIC := -fno-math-errno -fno-trapping-math -ffp-contract=fast -fopenmp-simd
# The program's objects also go into the shared library and the plug-in, whose links drop all that they do not reach.
SHAREABLE  := -fPIC -fno-semantic-interposition -ffunction-sections -fdata-sections
SANITIZE   := -O2 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

SYSTEM_INCLUDES := $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags-only-I $(LIBRARIES) 2>/dev/null))
BASE_FLAGS := -std=c11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DPINNA_VERSION='"$(VERSION)"' -I. $(SYSTEM_INCLUDES) \
              -pthread $(ARITHMETIC) $(WARNINGS)
# libcsv has no pkg-config file; libresolv writes the base 64 in which reports hold their heat maps.
LIBS       := -Wl,--as-needed $(shell $(PKG_CONFIG) --libs $(LIBRARIES) 2>/dev/null) -lfftw3f_threads -lcsv -lresolv -lm -pthread

find_files       = $(sort $(shell find $(wildcard $(1)) -name '$(2)'))
LAYERS          := core file sound table db sim acquire train library locate evaluate serve suppress report
LIBRARY_SOURCES := $(call find_files,$(LAYERS),*.c)
PROGRAM_SOURCES := $(wildcard cli/*.c)
CHECK           := $(BUILD)/check
UNIT_TESTS      := $(patsubst %.c,$(CHECK)/%,$(call find_files,tests,test_*.c))
SUBMAKE          = $(MAKE) --no-print-directory -j$(shell nproc)

.PHONY: all demo test unit-tests program-tests bench clean
.DELETE_ON_ERROR:
.SECONDARY:
all: $(BUILD)/pinna

# $(call variant,FOLDER,FLAGS): the objects, the library and the program, built with FLAGS under FOLDER.
define variant
$(1)/obj/%.o: %.c Makefile
	@mkdir -p $$(@D)
	@echo "CC $$@"
	@$$(CC) $$(BASE_FLAGS) $$(CPPFLAGS) $(2) -MMD -MP -c $$< -o $$@
$(1)/libpinna.a: $$(LIBRARY_SOURCES:%.c=$(1)/obj/%.o)
	@rm -f $$@ && $$(AR) rcs $$@ $$^
$(1)/pinna: $$(PROGRAM_SOURCES:%.c=$(1)/obj/%.o) $(1)/libpinna.a
	@echo "LD $$@"
	@$$(CC) $(2) $$(LDFLAGS) $$^ $$(LIBS) -o $$@
$(1)/tests/%: $(1)/obj/tests/%.o $(1)/libpinna.a
	@mkdir -p $$(@D)
	@$$(CC) $(2) $$(LDFLAGS) $$^ -lcmocka $$(LIBS) -o $$@
-include $$(shell find $(1)/obj -name '*.d' 2>/dev/null)
endef
$(eval $(call variant,$(BUILD),$$(CFLAGS) $$(SHAREABLE)))
$(eval $(call variant,$(CHECK),$$(SANITIZE)))

include $(wildcard make/*.mk)

demo: SPEECH := /usr/share/pocketsphinx/test/data
demo:
	@scripts/install-packages build demo
	@$(SUBMAKE) all
	rm -rf $(BUILD)/demo
	$(BUILD)/pinna demo $(BUILD)/demo --say $(SPEECH)/librivox/*0870.wav --say $(SPEECH)/cards/005.wav

test:
	@scripts/install-packages build test
	@$(SUBMAKE) unit-tests $(CHECK)/pinna $(TEST_AIDS)
	@$(MAKE) --no-print-directory program-tests ONLY='-n 4'

unit-tests: $(UNIT_TESTS:%=%.run)
%.run: %
	@OPENBLAS_NUM_THREADS=1 $< >$<.log 2>&1; status=$$?; cat $<.log; exit $$status

# TEST_AIDS, which make/*.mk add to, are the stand-ins and other programs that the whole-program tests start.
program-tests: $(CHECK)/pinna $(TEST_AIDS)
	PINNA_BUILD=$(abspath $(BUILD)) $(PYTHON) -B -m pytest $(ONLY)

bench:
	@scripts/install-packages build bench
	@$(SUBMAKE) all $(BENCH_AIDS)
	$(PYTHON) -B bench/run.py $(BUILD) $(ONLY)

clean:
	rm -rf $(BUILD)
