# make test-clients   the tests that need Chromium, an MQTT broker or a sound server
# make test-firefox   the pages' tests in Firefox. Debian 12 lacks geckodriver, so put one on the PATH first

.PHONY: test-clients test-firefox
test-clients:
	@scripts/install-packages build test browser servers
	@$(SUBMAKE) $(CHECK)/pinna $(TEST_AIDS)
	@$(MAKE) --no-print-directory program-tests ONLY='-n 2 tests/program/clients'

test-firefox:
	@scripts/install-packages build test browser firefox
	@$(SUBMAKE) $(CHECK)/pinna $(TEST_AIDS)
	@PINNA_BROWSER=firefox $(MAKE) --no-print-directory program-tests ONLY='tests/program/clients/test_*_page.py'
