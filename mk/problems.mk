# The problems: each variants/<problem>/problem.c, with its experiments/problems/<problem>.c.
PROBLEMS := $(sort $(patsubst variants/%/problem.c,%,$(wildcard variants/*/problem.c)))

# $(call list_problems,PROBLEMS) and its twin write the C source of a list.
list_problems = echo '\#include "kernels/descriptor.h"'; \
    sh mk/scripts/list.sh fp4_descriptor fp4_descriptors $(foreach p,$1,fp4_$(subst -,_,$p)_problem)
list_testbenches = echo '\#include "experiments/harness/data/testbench.h"'; \
    sh mk/scripts/list.sh fp4_testbench fp4_testbenches $(foreach p,$1,fp4_$(subst -,_,$p)_testbench)

$(BUILD)/problems.c $(BUILD)/testbenches.c: $(BUILD)/%.c: FORCE
	@mkdir -p $(@D) && { $(call list_$*,$(PROBLEMS)); } >$@.new && $(replace)

PUBLIC += $(BUILD)/problems.o
$(BUILD)/libfp4lab.a $(BUILD)/lib/libfp4lab.a $(BUILD)/lib/$(SONAME): $(BUILD)/problems.o
$(BUILD)/libfp4lab.a: $(BUILD)/testbenches.o

# For the tests: the same command, whose lists also name the toy problem and hold only its variants.
TOY = $(BUILD)/tests/toy
$(TOY)-lists.c: FORCE
	@mkdir -p $(@D) && { $(call list_problems,$(PROBLEMS) toy); $(call list_testbenches,$(PROBLEMS) toy); \
	  sh mk/scripts/list.sh fp4_variant fp4_variants $(addprefix toy_,plain sums auto faulty); \
	  sh mk/scripts/list.sh fp4_runtime fp4_runtimes fp4_cpu_runtime; } >$@.new && $(replace)
-include $(TOY)-lists.d

$(TOY): $(TOY)-lists.o $(call objects,$(wildcard tests/problems/toy/*.c) $(COMMAND)) \
    $(BUILD)/commands.o $(BUILD)/libfp4lab.a
	$(call say,LINK,$@) $(CC) $(LDFLAGS) $^ $(LDLIBS) $(FP4_LDLIBS) -o $@
$(BUILD)/tests/run: | $(TOY)
