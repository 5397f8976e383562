# The gnuplot scripts go into the library, so that the command draws from any folder.
$(BUILD)/libfp4lab.a: $(BUILD)/scripts.o
$(BUILD)/scripts.c: $(wildcard plots/*.gp) mk/plots.mk
	@mkdir -p $(@D) && { echo '#include "experiments/report/gnuplot.h"'; \
	  for script in $(filter %.gp,$^); do \
	    echo "const char fp4_script_$$(basename $$script .gp)[] = {"; \
	    od -An -v -tx1 $$script | sed "s/ \(..\)/'\\\\x\1',/g"; \
	    echo '0};'; \
	  done; } >$@
