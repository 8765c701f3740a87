$(BUILD)/aids/failing_disk.so: $(BUILD)/aids/obj/tests/aids/failing_disk.o
	@$(CC) -shared $(LDFLAGS) $^ -o $@
TEST_AIDS += $(BUILD)/aids/failing_disk.so
