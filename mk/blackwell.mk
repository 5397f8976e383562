# The blackwell target. A .cu file is compiled by g++ for its descriptor and its model, and where
# there is an nvcc for these cards, by that for its kernels. The first object refers to the second.
ifneq ($(filter blackwell,$(TARGETS)),)

in_blackwell = $(foreach f,$(filter %.cu,$1),$(if $(findstring /blackwell/,$f),$(if $(findstring \
    /card/,$f),,$f)))
TWICE := $(call in_blackwell,$(LIBRARY) $(TESTS))
for_card = $(if $(BLACKWELL_CARD),$(patsubst %.cu,$(CUDA_BUILD)/%.card.o,$(call in_blackwell,$1)))
BLACKWELL_DEFINES = $(if $(BLACKWELL_CARD),-DFP4_BLACKWELL_CARD)
MODEL_RELEASE := -DFP4_MODEL_RELEASE='"$(shell $(MODEL_CXX) -dumpfullversion)"'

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

# Tensor memory exists on sm_100a alone, and the block-scaled mma.sync on sm_120a.
blackwell_archs = $(if $(filter %/accumulators.cuh,$1),100a,$(if $(filter %/warp_tiles.cuh,$1),120a,100a 120a))
# The PTX and the assembler's log stay beside the object.
$(CUDA_BUILD)/%.card.o: %.cu $(CUDA_BUILD)/flags/cuda
	@rm -rf $@.parts && mkdir -p $@.parts
	$(call say,NVCC,$<) $(compile_cuda) -DFP4_FILE=$(call symbol,$<) -MMD -MP -c $< -o $@ \
	    $(call gencode,$(call blackwell_archs,$(shell sh mk/includes.sh $<)) $(ALSO_FOR)) \
	    -Xptxas -v --keep --keep-dir $@.parts 2>$(@:.o=.log) || { cat $(@:.o=.log); exit 1; }
	@cat $@.parts/*.ptx >$(@:.o=.ptx) && rm -r $@.parts
$(call for_card,tests/kernels/blackwell/copies.cu): private ALSO_FOR = 90a

CARD_OBJECTS = $(call for_card,$(LIBRARY))
$(BUILD)/libfp4lab.a: $(CARD_OBJECTS)
$(BUILD)/tests/run: $(call for_card,$(TESTS))
-include $(patsubst %.o,%.d,$(call for_card,$(LIBRARY) $(TESTS)))

ifneq ($(BLACKWELL_CARD),)
# The harness's small kernels and the quantizers serve these cards too.
BORROWED = $(call objects,$(patsubst %,kernels/hopper/%.cu,probes quantizer quantizer_nv block_scales))
$(BORROWED): private ALSO_FOR = 100a 120a
$(BORROWED): $(CUDA_BUILD)/flags/blackwell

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
$(BLACKWELL_TESTS)/compiled.txt: mk/blackwell.sh $(call for_card,$(VARIANTS))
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
$(foreach f,$(filter %.cu,$(LINTED)),$(if $(call needs_cuda,$f),,$(BUILD)/lint/$f.ok)): KIND = .model
tidy_checks.model = $(tidy_checks.hip)
tidy_flags.model = -x c++ -std=c++20 -I. -DFP4_FILE=file
tidy_flags.c += $(BLACKWELL_DEFINES) -DFP4_MODEL_RELEASE='""'
