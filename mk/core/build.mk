# The library, the command and the test runner, from the files that are there.

objects = $(patsubst %.c,$(BUILD)/%.c.o,$(patsubst %.cu,$(CUDA_BUILD)/%.cu.o,$(patsubst \
    %.hip,$(CUDA_BUILD)/%.hip.o,$1)))
symbol = fp4_$(subst -,_,$(subst /,_,$(basename $(1:variants/%=%))))
quote = '$(subst ','\'',$1)'

# Ends a recipe that wrote $@.new. The file keeps its date unless its text changed.
replace = { cmp -s $@.new $@ && rm $@.new || mv $@.new $@; }

# A fragment adds a generated source by naming its object as a prerequisite of the archive.
$(BUILD)/libfp4lab.a: $(call objects,$(LIBRARY)) $(BUILD)/registry.o $(BUILD)/stamp.o \
    $(BUILD)/flags/link
	$(call say,AR,$@) rm -f $@ && $(AR) qcs $@ $(filter %.o,$^)

$(BUILD)/fp4lab: $(call objects,$(COMMAND)) $(BUILD)/commands.o $(BUILD)/libfp4lab.a
	$(call say,LINK,$@) $(CC) $(LDFLAGS) $^ $(LDLIBS) $(FP4_LDLIBS) -o $@
	@$(if $(filter hopper,$(TARGETS)),touch,rm -f) $(BUILD)/has-hopper

$(BUILD)/tests/run: $(call objects,$(TESTS)) $(BUILD)/libfp4lab.a
	@mkdir -p $(@D)
	$(call say,LINK,$@) $(CC) $(LDFLAGS) $^ $(TEST_LDLIBS) $(LDLIBS) $(FP4_LDLIBS) -o $@

$(call objects,$(VARIANTS)): private DEFINES = -DFP4_VARIANT_SYMBOL=$(call symbol,$<)
cuda_headers = $(if $(call within,cuda blackwell blackwell_card,$1),$(CUDA_INCLUDE:%=-isystem %))
compile_c = $(CC) $(FP4_CFLAGS) $(CPPFLAGS) $(CFLAGS)
compile_cuda = $(NVCC) $(FP4_NVCCFLAGS) $(NVCCFLAGS)

$(BUILD)/%.c.o: %.c $(BUILD)/flags/c
	@mkdir -p $(@D)
	$(call say,CC,$<) $(compile_c) $(call cuda_headers,$<) $(DEFINES) -MMD -MP -c $< -o $@

$(BUILD)/%.o: $(BUILD)/%.c $(BUILD)/flags/c
	$(call say,CC,$<) $(compile_c) -MMD -MP -c $< -o $@

# Code for sm_80 also runs on sm_86 and sm_89. The driver compiles ptx_90 for any later card.
gencode = $(foreach a,$1,-gencode arch=compute_$(a:ptx_%=%)$(comma)code=$(if $(filter ptx_%,$a),compute,sm)_$(a:ptx_%=%))
$(CUDA_BUILD)/%.cu.o: %.cu $(CUDA_BUILD)/flags/cuda
	@mkdir -p $(@D)
	$(call say,NVCC,$<) $(if $(WERROR),sh mk/scripts/no-serial-wgmma.sh) $(compile_cuda) \
	    $(DEFINES) -MMD -MP -c $< -o $@ \
	    $(call gencode,$(call architectures,$<,$(CUDA_ARCHS)) $(ALSO_FOR))

# What is built depends on these records, so a changed flag, or a removed file, rebuilds it.
record = @mkdir -p $(@D) && printf '%s\n' $(call quote,$1) >$@.new && $(replace)
$(BUILD)/flags/c: FORCE
	$(call record,$(compile_c) $(shell $(CC) -dumpversion))
$(CUDA_BUILD)/flags/cuda: FORCE
	$(call record,$(compile_cuda) $(CUDA_ARCHS) $(NVCC_RELEASE))
$(BUILD)/flags/link: FORCE
	$(call record,$(LDFLAGS) $(LDLIBS) $(FP4_LDLIBS) $(LIBRARY) $(COMMAND) $(TESTS))

$(BUILD)/registry.c: FORCE
	@mkdir -p $(@D) && { echo '#include "variants/registry.h"'; \
	  sh mk/scripts/list.sh fp4_variant fp4_variants $(foreach v,$(VARIANTS),$(call symbol,$v)); \
	  sh mk/scripts/list.sh fp4_runtime fp4_runtimes $(TARGETS:%=fp4_%_runtime); } >$@.new && $(replace)

$(BUILD)/commands.c: FORCE
	@mkdir -p $(@D) && { echo '#include "experiments/cli/command.h"'; \
	  sh mk/scripts/list.sh fp4_command fp4_commands \
	    $(patsubst experiments/cli/%.c,fp4_%,$(sort $(wildcard experiments/cli/cmd_*.c))); \
	  } >$@.new && $(replace)

$(BUILD)/stamp.c: FORCE
	@mkdir -p $(@D) && { echo '#include "experiments/results/stamp.h"'; \
	  echo "const char *fp4_build_commit(void) { return \"$$(sh mk/scripts/stamp.sh)\"; }"; \
	  echo 'const char *fp4_build_version(void) { return "$(VERSION)"; }'; } >$@.new && $(replace)

.PHONY: FORCE
.DELETE_ON_ERROR:
-include $(patsubst %.o,%.d,$(call objects,$(LIBRARY) $(COMMAND) $(TESTS))) $(wildcard $(BUILD)/*.d)
