# Reports hold their heat maps as PNG, in the base 64 that glibc's libresolv writes.
LIBS += -lpng -lresolv
