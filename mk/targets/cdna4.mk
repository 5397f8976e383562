# The cdna4 target. A .hip file is compiled for gfx950, where there is a compiler for that, and by
# g++ for its descriptor and its model. That second object holds the code object of the first.
ifneq ($(filter cdna4,$(TARGETS)),)

# The first clang that can link an FP4 conversion: ROCm's, or Debian's.
ifeq ($(origin HIP_CLANG),undefined)
HIP_CLANG := $(shell sh mk/scripts/hip-clang.sh)
endif

# ROCm's clang often picks a gcc whose C++ headers are not installed, and the kernels need none.
HIP_FLAGS = -x hip -std=c++20 -I. --offload-arch=gfx950 -nogpuinc -nogpulib -nostdinc++ \
    --offload-device-only
# Vectors alias bytes and words, and memcpy in place of a loop would hide accesses from the model.
# Merged code would give a fault the wrong line.
MODEL_FLAGS = -x c++ -std=c++20 -O2 -g1 -fPIC -I. -Ikernels/cdna4/include -fsanitize=thread \
    -ffp-contract=off -fno-strict-aliasing -fno-tree-loop-distribute-patterns -fno-exceptions \
    -fno-tree-tail-merge -fno-crossjumping -Wall -Wno-psabi $(WERROR)
compile_gfx950 = $(HIP_CLANG) $(HIP_FLAGS) -O3 -ffp-contract=off -fno-strict-aliasing \
    --no-gpu-bundle-output -Wall $(if $(IS_CI_CLANG),$(WERROR))
compile_model = $(MODEL_CXX) $(MODEL_FLAGS) --param tsan-instrument-func-entry-exit=0
HIP_RELEASE := $(if $(HIP_CLANG),clang $(shell $(HIP_CLANG) -dumpversion))
IS_CI_CLANG = $(filter 22.%,$(HIP_RELEASE))
HIP_SOURCES = $(filter %.hip,$(LIBRARY))

$(CUDA_BUILD)/flags/hip: FORCE
	$(call record,$(compile_gfx950) $(HIP_RELEASE) $(compile_model))

HIP_NEEDS = $(CUDA_BUILD)/flags/hip $(wildcard kernels/*.h kernels/model/lane.h \
    kernels/cdna4/*.h* kernels/cdna4/*/*.h)
$(CUDA_BUILD)/%.hsaco: %.hip $(HIP_NEEDS)
	@mkdir -p $(@D)
	$(call say,GFX950,$<) $(compile_gfx950) $< -o $@

$(CUDA_BUILD)/%.hip.o: %.hip $(CUDA_BUILD)/flags/hip $(if $(HIP_CLANG),$(CUDA_BUILD)/%.hsaco)
	@mkdir -p $(@D)
	$(call say,MODEL,$<) $(compile_model) $(DEFINES) -DFP4_HIP_RELEASE='"$(HIP_RELEASE)"' \
	    $(if $(HIP_CLANG),-DFP4_CODE_OBJECT='"$(@:.hip.o=.hsaco)"') -MMD -MP -c $< -o $@
.SECONDARY: $(HIP_SOURCES:%.hip=$(CUDA_BUILD)/%.hsaco)

.PHONY: gfx950
## gfx950: the registers and instruction counts of the cdna4 kernels
gfx950: $(CUDA_BUILD)/gfx950.md
	@cat $<
$(CUDA_BUILD)/gfx950.md: mk/scripts/gfx950.sh $(patsubst %.hip,$(CUDA_BUILD)/%.hsaco,$(filter %.hip,$(VARIANTS)))
	@sh $< $(HIP_CLANG) $(filter %.hsaco,$^) >$@

# docs/cdna4.md has that table as CI's clang gives it.
ifneq ($(IS_CI_CLANG),)
.PHONY: docs-gfx950 check-docs-gfx950
$(CUDA_BUILD)/cdna4.md: docs/cdna4.md $(CUDA_BUILD)/gfx950.md
	@sed -e '/^<!-- gfx950 -->/,/^<!-- end -->/{/^|/d;}' $< | \
	    awk '{ print } /^<!-- gfx950 -->/ { getline; print; while ((getline row <table) > 0) print row }' \
	    table=$(word 2,$^) >$@
docs: docs-gfx950
docs-gfx950: $(CUDA_BUILD)/cdna4.md
	@cp $< docs/cdna4.md.new && mv docs/cdna4.md.new docs/cdna4.md
check-docs: check-docs-gfx950
check-docs-gfx950: $(CUDA_BUILD)/cdna4.md
	@diff docs/cdna4.md $< || { echo "docs/cdna4.md is stale: run 'make docs'" >&2; exit 1; }
endif

# A plugin for the model.
model_plugin = sh mk/hip-model.sh $1 $@ -Wall $(if $(CI),-Werror)
MODEL_HEADERS = $(HIP_NEEDS) mk/hip-model.sh mk/scripts/hip-model.sed $(wildcard kernels/model/*.h* \
    kernels/cdna4/model/*.hpp kernels/cdna4/include/hip/*.h)
$(BUILD)/%.so: %.hip $(MODEL_HEADERS)
	@mkdir -p $(@D)
	$(call say,MODEL,$<) $(call model_plugin,$<)

# For the tests: kernels for the model alone, the example as it is and with one fault each, a
# plugin that needs clang, a stand-in for the HIP runtime, and the table above.
$(CUDA_BUILD)/tests/%.hip.o: tests/%.hip $(CUDA_BUILD)/flags/hip
	@mkdir -p $(@D)
	$(call say,MODEL,$<) $(compile_model) -MMD -MP -c $< -o $@

plant.nothing =
plant.layout = s|lane / 16 \* 4 + i|lane / 16 + 4 * i|
plant.bounds = s|if (row < shape.m)|if (row < shape.m + 16)|
plant.barrier = s|__syncthreads();||
HIP_PLUGIN_DIR = $(BUILD)/tests/plugins/cdna4
HIP_PLUGINS = $(patsubst %,$(HIP_PLUGIN_DIR)/%.so,nothing layout bounds barrier)
$(HIP_PLUGINS): $(HIP_PLUGIN_DIR)/%.so: examples/hip_plugin.hip $(MODEL_HEADERS)
	@mkdir -p $(@D) && sed '$(plant.$*)' $< >$(@:.so=.cpp)
	$(call say,MODEL,$@) $(call model_plugin,$(@:.so=.cpp))

$(BUILD)/hip_variants.c: FORCE
	@mkdir -p $(@D) && { echo '#include "variants/registry.h"'; sh mk/scripts/list.sh fp4_variant fp4_variants \
	    $(foreach v,$(filter %.hip,$(VARIANTS)),$(call symbol,$v)); } >$@.new && $(replace)
STAND_IN = $(call objects,$(addprefix tests/plugins/cdna4/,hip.c card.c))
$(HIP_PLUGIN_DIR)/lib/libamdhip64.so.7: $(STAND_IN) $(BUILD)/hip_variants.o $(BUILD)/libfp4lab.a
	@mkdir -p $(@D)
	$(call say,LINK,$@) $(CC) -shared $(LDFLAGS) $^ -Wl,-Bsymbolic,--exclude-libs,ALL -pthread -lm -ldl -o $@
-include $(STAND_IN:.o=.d)

$(HIP_PLUGIN_DIR)/gfx950.md: $(CUDA_BUILD)/gfx950.md
	@mkdir -p $(@D) && cp $< $@

$(BUILD)/tests/run: | $(HIP_PLUGINS) $(HIP_PLUGIN_DIR)/lib/libamdhip64.so.7 \
    $(if $(HIP_CLANG),$(HIP_PLUGIN_DIR)/gfx950.md $(HIP_PLUGIN_DIR)/contest.so)

ifneq ($(filter gfx950 $(if $(CI),test check-docs),$(MAKECMDGOALS)),)
$(if $(HIP_CLANG),,$(error no compiler for gfx950 was found; 'make setup test' installs one))
endif

endif
