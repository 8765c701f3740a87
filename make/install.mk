# make install     under PREFIX (/usr/local), staged in DESTDIR if that is set; make uninstall undoes it
# make deb         a Debian package for this machine, in $(BUILD)/deb

PREFIX  ?= /usr/local
LIBDIR  ?= $(PREFIX)/lib
UNITDIR ?= $(PREFIX)/lib/systemd/system
# The program reads /etc whatever its prefix, so only a system-wide installation puts the configuration file there.
IS_SYSTEM := $(filter /usr /usr/local,$(PREFIX))
CONFIG    := $(if $(IS_SYSTEM),$(DESTDIR)/etc/pinna/pinna.conf)
# Where Debian's Python looks, under /usr, /usr/local and ~/.local.
PYTHON_RELEASE = $(or $(shell $(PYTHON) -c 'import sysconfig; print(sysconfig.get_python_version())' 2>/dev/null),3)
PYTHONDIR     ?= $(PREFIX)/lib/python$(if $(filter /usr,$(PREFIX)),3,$(PYTHON_RELEASE))/$(if $(IS_SYSTEM),dist,site)-packages
LDCONFIG      := $(if $(DESTDIR),,$(if $(IS_SYSTEM),ldconfig))

TARGET     := $(DESTDIR)$(PREFIX)
UNITS      := $(notdir $(wildcard systemd/*.service systemd/*.socket))
MANUAL     := $(TARGET)/share/man/man1/pinna.1
COMPLETION := $(TARGET)/share/bash-completion/completions/pinna
USERS      := $(TARGET)/lib/sysusers.d/pinna.conf
LADSPA     := $(TARGET)/lib/ladspa/pinna_ladspa.so
PIPEWIRE   := $(TARGET)/share/pinna/pinna-microphone.conf
DOCUMENTS  := $(TARGET)/share/doc/pinna
SHARED     := $(TARGET)/share/pinna
HEADER     := $(TARGET)/include/pinna.h
LIB_FOLDER := $(DESTDIR)$(LIBDIR)
PACKAGE     = $(DESTDIR)$(PYTHONDIR)/pinna

MANUAL_OBJECTS := $(patsubst %.c,obj/%.o,packaging/manual.c $(filter-out cli/main.c,$(PROGRAM_SOURCES)))
$(BUILD)/pinna.1 $(CHECK)/pinna.1: %/pinna.1: $(addprefix %/,$(MANUAL_OBJECTS) libpinna.a)
	@$(CC) $(if $(filter $(CHECK),$*),$(SANITIZE),$(CFLAGS)) $(LDFLAGS) $^ $(LIBS) -o $*/manual
	@$*/manual >$@
all: $(BUILD)/pinna.1
TEST_AIDS += $(CHECK)/pinna.1

.PHONY: install uninstall deb
install: all
	install -D -m 755 $(BUILD)/pinna "$(TARGET)/bin/pinna"
	install -D -m 644 $(BUILD)/pinna.1 "$(MANUAL)"
	install -D -m 644 library/pinna.h "$(HEADER)"
	install -D -m 644 $(BUILD)/libpinna.so "$(LIB_FOLDER)/libpinna.so.$(VERSION)"
	ln -sf libpinna.so.$(VERSION) "$(LIB_FOLDER)/$(SONAME)"
	ln -sf $(SONAME) "$(LIB_FOLDER)/libpinna.so"
	sed 's|@PREFIX@|$(PREFIX)|; s|@LIBDIR@|$(LIBDIR:$(PREFIX)/%=$${prefix}/%)|; s|@VERSION@|$(VERSION)|' library/pinna.pc.in | \
	    install -D -m 644 /dev/stdin "$(LIB_FOLDER)/pkgconfig/pinna.pc"
	install -D -m 644 -t "$(PACKAGE)" $(PYTHON_SOURCES)
	ln -sf "$$(realpath -m --relative-to="$(PACKAGE)" "$(LIB_FOLDER)")/$(SONAME)" "$(PACKAGE)/$(SONAME)"
	install -D -m 644 $(BUILD)/pinna_ladspa.so "$(LADSPA)"
	sed 's|/usr/lib/ladspa|$(PREFIX)/lib/ladspa|' plugin/pinna-microphone.conf | install -D -m 644 /dev/stdin "$(PIPEWIRE)"
	install -D -m 644 packaging/completion.bash "$(COMPLETION)"
	install -D -m 644 systemd/pinna.sysusers "$(USERS)"
	for unit in $(UNITS); do \
	    sed 's|/usr/bin/pinna|$(PREFIX)/bin/pinna|' systemd/$$unit | \
	        install -D -m 644 /dev/stdin "$(DESTDIR)$(UNITDIR)/$$unit" || exit; \
	done
	find README.md CHANGELOG.md docs -type f -exec install -D -m 644 {} "$(DOCUMENTS)/{}" \;
	find ros2 -type f -not -name '*.pyc' -exec install -D -m 644 {} "$(SHARED)/{}" \;
	install -D -m 644 systemd/pinna.conf "$(DOCUMENTS)/examples/pinna.conf"
	$(if $(CONFIG),test -e "$(CONFIG)" || install -D -m 644 systemd/pinna.conf "$(CONFIG)")
	$(LDCONFIG)

# The configuration file and the store stay.
uninstall:
	rm -f "$(TARGET)/bin/pinna" "$(MANUAL)" "$(COMPLETION)" "$(USERS)" $(UNITS:%="$(DESTDIR)$(UNITDIR)/%")
	rm -f "$(LADSPA)" "$(PIPEWIRE)"
	rm -f "$(HEADER)" $(foreach name,libpinna.so $(SONAME) libpinna.so.$(VERSION) pkgconfig/pinna.pc,"$(LIB_FOLDER)/$(name)")
	rm -rf "$(DOCUMENTS)" "$(SHARED)" "$(PACKAGE)"
	$(LDCONFIG)

# In a copy, since dpkg-buildpackage writes into the tree and beside it.
deb:
	@scripts/install-packages build deb
	rm -rf $(BUILD)/deb && mkdir -p $(BUILD)/deb/source
	tar -c --exclude=./build --exclude=./$(BUILD) --exclude-vcs . | tar -x -C $(BUILD)/deb/source
	cd $(BUILD)/deb/source && env -u MAKEFLAGS -u BUILD dpkg-buildpackage --build=binary --no-sign
	rm -rf $(BUILD)/deb/source
	@echo "Install it with: sudo apt install $$(realpath $(BUILD)/deb/pinna_*.deb)"
