# The blackwell target. A .cu file is compiled by g++ for its descriptor and its model, and where
# there is an nvcc for these cards, by that for its kernels. The first object refers to the second.
ifneq ($(filter blackwell,$(TARGETS)),)

in_blackwell = $(call outside,blackwell_card,$(call within,blackwell,$(filter %.cu,$1)))
TWICE := $(call in_blackwell,$(LIBRARY) $(TESTS))
for_card = $(if $(BLACKWELL_CARD),$(patsubst %.cu,$(CUDA_BUILD)/%.card.o,$(call in_blackwell,$1)))
BLACKWELL_DEFINES = $(if $(BLACKWELL_CARD),-DFP4_BLACKWELL_CARD)
MODEL_RELEASE := -DFP4_MODEL_RELEASE='"$(shell $(MODEL_CXX) -dumpfullversion)"'

# Code for sm_100a does not run on a B300 (sm_103), nor that for sm_120a on a DGX Spark (sm_121).
# So those are added where there is such a card, and nvcc is 12.9 or later.
ifeq ($(origin BLACKWELL_ARCHS),undefined)
BLACKWELL_ARCHS := 100a 120a $(if $(filter-out 12.8,$(BLACKWELL_CARD)),$(sort $(patsubst %,%a,$\
    $(subst .,,$(filter 10.3 12.1,$(compute_capabilities))))))
endif
# $(call families,ARCHS) puts in place of each what BLACKWELL_ARCHS has of its family, if anything.
families = $(foreach a,$1,$(or $(filter $(a:%0a=%)%,$(BLACKWELL_ARCHS)),$a))

$(CUDA_BUILD)/flags/blackwell-archs: FORCE
	$(call record,$(call families,100a 120a))
$(CUDA_BUILD)/flags/blackwell: FORCE
	$(call record,$(compile_model) $(BLACKWELL_DEFINES) $(MODEL_RELEASE))
$(CUDA_BUILD)/flags/cutlass: FORCE
	$(call record,$(CUTLASS))

BLACKWELL_HOST = $(call objects,kernels/blackwell/runtime.c kernels/blackwell/model/device.c \
    $(filter tests/kernels/blackwell/%.c,$(TESTS)))
$(BLACKWELL_HOST): private DEFINES = $(BLACKWELL_DEFINES) $(MODEL_RELEASE)
$(BLACKWELL_HOST): $(CUDA_BUILD)/flags/blackwell

$(call objects,$(TWICE)): $(CUDA_BUILD)/%.cu.o: %.cu $(CUDA_BUILD)/flags/blackwell
	@mkdir -p $(@D)
	$(call say,MODEL,$<) $(compile_model) $(DEFINES) $(BLACKWELL_DEFINES) \
	    -DFP4_FILE=$(call symbol,$<) -MMD -MP -c $< -o $@

# The PTX and the assembler's log stay beside the object.
$(CUDA_BUILD)/%.card.o: %.cu $(CUDA_BUILD)/flags/cuda $(CUDA_BUILD)/flags/blackwell-archs
	@rm -rf $@.parts && mkdir -p $@.parts
	$(call say,NVCC,$<) $(compile_cuda) -DFP4_FILE=$(call symbol,$<) -MMD -MP -c $< -o $@ \
	    $(call gencode,$(call families,$(call architectures,$<,100a 120a))) \
	    -Xptxas -v --keep --keep-dir $@.parts 2>$(@:.o=.log) || { cat $(@:.o=.log); exit 1; }
	@cat $@.parts/*.ptx >$(@:.o=.ptx) && rm -r $@.parts

CARD_OBJECTS = $(call for_card,$(LIBRARY))
$(BUILD)/libfp4lab.a: $(CARD_OBJECTS)
$(BUILD)/tests/run: $(call for_card,$(TESTS))
-include $(patsubst %.o,%.d,$(call for_card,$(LIBRARY) $(TESTS)))

ifneq ($(BLACKWELL_CARD),)
# The kernels that serve any NVIDIA card.
ANY_CARD = $(call objects,$(wildcard kernels/cuda/*.cu))
$(ANY_CARD): private ALSO_FOR = $(call families,100a 120a)
$(ANY_CARD): $(CUDA_BUILD)/flags/blackwell $(CUDA_BUILD)/flags/blackwell-archs

$(call objects,kernels/blackwell/card/cutlass.cu): $(CUDA_BUILD)/%.cu.o: %.cu \
    $(CUDA_BUILD)/flags/cuda $(CUDA_BUILD)/flags/cutlass
	@mkdir -p $(@D)
	$(call say,NVCC,$<) $(compile_cuda) $(call gencode,100a) -MMD -MP -c $< -o $@ \
	    $(if $(CUTLASS),-DFP4_CUTLASS -DNDEBUG --expt-relaxed-constexpr -Xcompiler -fexceptions \
	    -isystem $(call quote,$(CUTLASS)/include))
FP4_LDLIBS += $(if $(CUTLASS),-lstdc++)

# For the tests: a list of the compiled instructions, and the command on a stand-in for CUDA. What
# the stand-in lacks is never called.
BLACKWELL_TESTS = $(BUILD)/tests/plugins/blackwell
$(BLACKWELL_TESTS)/compiled.txt: mk/scripts/blackwell.sh $(call for_card,$(VARIANTS))
	@mkdir -p $(@D) && sh $^ >$@

CUDA_STAND_IN = $(call objects,$(wildcard tests/plugins/blackwell/card/*.c))
$(BLACKWELL_TESTS)/fp4lab: $(CUDA_STAND_IN) $(call objects,$(COMMAND)) $(BUILD)/commands.o \
    $(BUILD)/libfp4lab.a
	$(call say,LINK,$@) mkdir -p $(@D) && $(CC) $(LDFLAGS) $^ $(LDLIBS) -o $@ \
	    $(filter-out -lcudart_static,$(FP4_LDLIBS)) -rdynamic \
	    -Wl,--wrap=dlopen,--wrap=fp4_blackwell_multiply,--unresolved-symbols=ignore-in-object-files
-include $(CUDA_STAND_IN:.o=.d)
$(BUILD)/tests/run: | $(BLACKWELL_TESTS)/compiled.txt $(BLACKWELL_TESTS)/fp4lab
endif

endif

# These files are checked as the model compiles them.
$(patsubst %,$(PASSED)/%.ok,$(filter-out $(NEEDS_CUDA),$(filter %.cu,$(LINTED)))): KIND = .model
tidy_checks.model = $(tidy_checks.hip)
tidy_flags.model = -x c++ -std=c++20 -I. -DFP4_FILE=file
tidy_flags.c += $(BLACKWELL_DEFINES) -DFP4_MODEL_RELEASE='""'
