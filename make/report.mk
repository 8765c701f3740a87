# make screenshots    photographs the report and the live page for the README.
.PHONY: screenshots
screenshots:
	@scripts/install-packages build browser
	@$(SUBMAKE) all
	PYTHONPATH=tests/program $(PYTHON) -B scripts/screenshots.py $(BUILD)/pinna docs/images
