# The plugins that the tests load: the examples, and the deliberately broken kernels.
PLUGIN_DIR = $(BUILD)/tests/plugins
ARITHMETIC_PLUGINS = $(patsubst %,$(PLUGIN_DIR)/arithmetic-%.so,mxfp4-mm nvfp4-dual nvfp4-gemm)
PLUGINS = $(ARITHMETIC_PLUGINS) $(PLUGIN_DIR)/example.so $(PLUGIN_DIR)/broken-example.so \
    $(patsubst tests/plugins/%.c,$(PLUGIN_DIR)/%.so,\
    $(filter-out %/arithmetic.c,$(wildcard tests/plugins/*.c)))

link_plugin = @mkdir -p $(@D) && $(if $V,set -x,echo 'CC $@') && $(compile_c) $1 -shared $(LDFLAGS) \
    $< $(BUILD)/libfp4lab.a -pthread -lm -o $@
PLUGIN_NEEDS = $(wildcard tests/plugins/*.h) $(BUILD)/libfp4lab.a

$(ARITHMETIC_PLUGINS): $(PLUGIN_DIR)/arithmetic-%.so: tests/plugins/arithmetic.c $(PLUGIN_NEEDS)
	$(call link_plugin,-DPROBLEM='"$*"')
$(PLUGIN_DIR)/example.so: examples/plugin.c $(PLUGIN_NEEDS)
	$(link_plugin)
$(PLUGIN_DIR)/broken-example.so: examples/broken_plugin.c $(PLUGIN_NEEDS)
	$(link_plugin)
$(PLUGIN_DIR)/%.so: tests/plugins/%.c $(PLUGIN_NEEDS)
	$(link_plugin)

$(BUILD)/tests/run: | $(PLUGINS)

# The CUDA example and its broken twin, built as the example's first lines say, but for every card.
ifneq ($(filter hopper,$(TARGETS)),)
CUDA_PLUGINS = $(PLUGIN_DIR)/cuda-example.so $(PLUGIN_DIR)/cuda-faults.so
$(PLUGIN_DIR)/cuda-example.so: private SOURCE = examples/cuda_plugin.cu
$(PLUGIN_DIR)/cuda-faults.so: private SOURCE = tests/plugins/cuda_faults.cu
$(CUDA_PLUGINS): tests/plugins/cuda_faults.cu $(shell sh mk/scripts/includes.sh tests/plugins/cuda_faults.cu)
	@mkdir -p $(@D)
	$(call say,NVCC,$(SOURCE)) $(NVCC) -arch=sm_80 -shared -Xcompiler -fPIC -I. \
	    $(if $(WERROR),-Werror all-warnings) $(SOURCE) -o $@
$(BUILD)/tests/run: | $(CUDA_PLUGINS)
endif
