LIBS += $(shell $(PKG_CONFIG) --libs libxxhash 2>/dev/null)

$(BUILD)/aids/failing_disk.so: $(BUILD)/aids/obj/tests/aids/failing_disk.o
	@$(CC) -shared $(LDFLAGS) $^ -o $@
TEST_AIDS += $(BUILD)/aids/failing_disk.so
