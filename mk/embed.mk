# Text files that go into the library, so that it works from any folder.
embed = sh mk/scripts/embed.sh

$(BUILD)/libfp4lab.a: $(BUILD)/scripts.o
$(BUILD)/scripts.c: FORCE
	@mkdir -p $(@D) && { echo '#include "experiments/report/gnuplot.h"'; \
	  $(embed) 'const char fp4_script_NAME[] =' ';' plots/*.gp; } >$@.new && $(replace)

# Sorted by name, so that 'contest' comes before 'contest-small'.
SUITES = $(addsuffix .txt,$(sort $(basename $(wildcard experiments/suites/*.txt))))
$(BUILD)/libfp4lab.a: $(BUILD)/suites.o
$(BUILD)/suites.c: FORCE
	@mkdir -p $(@D) && { echo '#include "experiments/suites/suite.h"'; \
	  echo 'const fp4_builtin_suite fp4_builtin_suites[] = {'; \
	  $(embed) '{"NAME",' '},' $(SUITES); echo '{0}};'; } >$@.new && $(replace)

$(BUILD)/libfp4lab.a: $(BUILD)/tunings.o
$(BUILD)/tunings.c: FORCE
	@mkdir -p $(@D) && { echo '#include "variants/tuning.h"'; \
	  echo 'const char *const fp4_builtin_tunings[] = {'; \
	  $(embed) '' ',' results/tuning/*.csv; echo '0};'; } >$@.new && $(replace)
