# Limits on memory can be tested only without the sanitizer.
TEST_AIDS += $(BUILD)/pinna
