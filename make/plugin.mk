# The LADSPA plug-in. The linker drops all that a stream does not reach, so that no BLAS comes into the host, and the
# link fails if a stream ever needs it.
# It is never unloaded, since FFTW keeps the address of the lock that the plug-in gives its planner.
$(BUILD)/pinna_ladspa.so: $(BUILD)/obj/plugin/ladspa.o $(BUILD)/libshared.a
	@echo "LD $@"
	@$(CC) $(CFLAGS) -shared -Wl,--gc-sections,--no-undefined,--exclude-libs=ALL,-z,nodelete,-z,now $(LDFLAGS) $^ \
	    -Wl,--as-needed -lfftw3f_threads -lfftw3f -lm -pthread -o $@

all: $(BUILD)/pinna_ladspa.so

# For the tests of make install, which install the sanitized folder.
$(CHECK)/pinna_ladspa.so: $(BUILD)/pinna_ladspa.so
	@install -D $< $@
TEST_AIDS += $(CHECK)/pinna_ladspa.so $(BUILD)/aids/plugin_host

$(BUILD)/aids/plugin_host: $(BUILD)/aids/obj/tests/aids/plugin_host.o
	@$(CC) $(LDFLAGS) $^ -o $@
