# The committed tuning tables go into the library, so that `auto` needs no file.
PUBLIC += $(BUILD)/tunings.o
$(BUILD)/libfp4lab.a $(BUILD)/lib/libfp4lab.a $(BUILD)/lib/$(SONAME): $(BUILD)/tunings.o

$(BUILD)/tunings.c: FORCE
	@mkdir -p $(@D) && { echo '#include "variants/tuning.h"'; \
	  echo 'const char *const fp4_builtin_tunings[] = {'; \
	  for table in results/tuning/*.csv; do \
	    [ -f "$$table" ] || continue; \
	    echo '(const char[]){'; \
	    tr -d '\r' <"$$table" | od -An -v -tx1 | sed "s/ \(..\)/'\\\\x\1',/g"; \
	    echo '0},'; \
	  done; echo '0};'; } >$@.new && $(replace)
