# Measuring, and what is made from the measurements.
.PHONY: report results docs check-docs

PAGES = $(wildcard README.md docs/*.md)

## report: check and time this machine, and write build/report beside the committed results
report: $(BUILD)/fp4lab
	@rm -rf $(BUILD)/report && mkdir -p $(BUILD)/report/local && worst=0 && \
	for target in $(TARGETS); do \
	    FP4LAB=$< sh experiments/measure.sh --quick $$target $(BUILD)/report/local; \
	    case $$? in 0 | 3) ;; *) worst=1 ;; esac; \
	done; \
	$< report $(wildcard results) --local $(BUILD)/report/local -o $(BUILD)/report && exit $$worst

## results: measure TARGET (default: hopper) in full, into results/
results: $(BUILD)/fp4lab python
	@FP4LAB=$< FP4LAB_NATIVE=$(call quote,$(abspath $(NATIVE))) \
	    PYTHONPATH=$(call quote,$(CURDIR)/python) sh experiments/measure.sh $(or $(TARGET),hopper)

## docs: refresh the generated tables and pictures of README.md and docs/ from results/
docs: $(BUILD)/fp4lab
	@$< docs $(PAGES)

## check-docs: fail if 'make docs' would change something
check-docs: $(BUILD)/fp4lab
	@$< docs --check $(PAGES)
