# The tests that hold this build to the releases in tests/release/ use it as it is installed.
.PHONY: staged-install

STAGED = $(BUILD)/staged
test-python: staged-install
staged-install: $(INSTALLED)
	@rm -rf $(STAGED) && $(call install_into,$(STAGED),$(abspath $(STAGED)))
