# make constants-echo   the fitted numbers of core/echo/

$(BUILD)/fit-echo: $(BUILD)/obj/fit/echo/terms.o $(BUILD)/libpinna.a
	@$(CC) $(LDFLAGS) $^ $(LIBS) -o $@

.PHONY: constants constants-echo
constants: constants-echo
constants-echo: $(BUILD)/fit-echo
	OPENBLAS_NUM_THREADS=1 $(PYTHON) -B fit/echo/confidence.py $< >$(BUILD)/echo.h
	mv $(BUILD)/echo.h core/echo/constants.h
