# The shared library, and the Python package over it, which PYTHONPATH=$(BUILD)/python finds without installing.

# Its number rises with any change to library/pinna.h that breaks programs built against the former one.
SONAME         := libpinna.so.0
PYTHON_SOURCES := $(wildcard python/pinna/*.py) python/pinna/py.typed

# The link fails if a public call ever reaches a library that only the service or the sound files need.
SHARED_SOURCES := $(filter core/% file/% table/% db/% locate/% library/% sound/channel.c sound/resample.c,$(LIBRARY_SOURCES))
SHARED_LIBS     = -lfftw3f_threads -lcsv -lm -pthread \
                  $(shell $(PKG_CONFIG) --libs fftw3f openblas lapacke arpack sqlite3 libcjson soxr libxxhash libutf8proc)

$(BUILD)/libshared.a: $(SHARED_SOURCES:%.c=$(BUILD)/obj/%.o)
	@rm -f $@ && $(AR) rcs $@ $^

# It is never unloaded, since FFTW keeps the address of the lock that the library gives its planner.
$(BUILD)/libpinna.so: $(BUILD)/libshared.a library/exports.map
	@echo "LD $@"
	@$(CC) $(CFLAGS) -shared -Wl,-soname=$(SONAME),--version-script=library/exports.map \
	    -Wl,--undefined=pinna_model_load,--undefined=pinna_suppress \
	    -Wl,--gc-sections,--no-undefined,-z,nodelete,-z,now $(LDFLAGS) $< -Wl,--as-needed $(SHARED_LIBS) -o $@
	@ln -sf libpinna.so $(BUILD)/$(SONAME)

$(BUILD)/python/pinna/$(SONAME): $(BUILD)/libpinna.so $(PYTHON_SOURCES)
	@install -D -m 644 -t $(@D) $(PYTHON_SOURCES)
	@install $< $@

all: $(BUILD)/python/pinna/$(SONAME)

# For the tests of make install, which install the sanitized folder.
$(CHECK)/libpinna.so: $(BUILD)/libpinna.so
	@install -D $< $@
TEST_AIDS += $(CHECK)/libpinna.so $(BUILD)/python/pinna/$(SONAME)

%/tests/locate/test_locator: LDFLAGS += -Wl,--wrap=engine_create

$(BUILD)/library_host: $(BUILD)/obj/tests/aids/library_host.o $(BUILD)/libpinna.so
	@$(CC) $(LDFLAGS) -Wl,-rpath,'$$ORIGIN' $^ -lsndfile -o $@
TEST_AIDS  += $(BUILD)/library_host
BENCH_AIDS += $(BUILD)/library_host
