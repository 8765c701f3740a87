$(CHECK)/tests/train/test_out_of_memory: LDFLAGS += -Wl,--wrap=calloc,--wrap=reallocarray
