LIBS += $(shell $(PKG_CONFIG) --libs libxxhash 2>/dev/null)
