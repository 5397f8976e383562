# Compilers, their flags, and the targets that this machine can build.

CFLAGS ?= -O2
NVCCFLAGS ?= -O3
CUDA_ARCHS ?= 90a 80
CUDA_BUILD ?= $(BUILD)
VENVS ?= $(BUILD)

comma := ,
ifdef V
say =
else
say = @echo '$1 $2';
endif

# Warnings are errors with the compilers that CI uses. A newer one may warn of new things, which
# should not stop a user.
ifneq ($(CI)$(filter gcc-12 clang-14,$(shell $(CC) -dM -E -x c /dev/null 2>/dev/null | \
    sed -n 's/.* __clang_major__ /clang-/p; s/.* __GNUC__ /gcc-/p')),)
WERROR ?= -Werror
endif

# Contraction into fused multiply-adds would change results, so both compilers have it off.
FP4_CPPFLAGS = -D_GNU_SOURCE -I.
FP4_CFLAGS = -std=c11 $(FP4_CPPFLAGS) -pthread -fPIC -ffp-contract=off \
    -Wall -Wextra -Wshadow -Wstrict-prototypes -Wvla $(WERROR)
FP4_NVCCFLAGS = -std=c++20 -I. -fmad=false -Xfatbin -compress-all \
    -Xcompiler -fPIC,-ffp-contract=off,-fno-exceptions,-fno-threadsafe-statics,-Wall \
    $(if $(WERROR),-Werror all-warnings -Xcompiler -Werror)
FP4_LDLIBS = -pthread -lm -ldl
TEST_LDLIBS = -lcriterion -lmpfr -lgmp

TARGETS := $(if $(wildcard kernels/cpu/*.c),cpu)

compute_capabilities = $(shell nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null)

# The CUDA files take minutes, so 'demo' and 'report' leave them out unless they are already built,
# and 'report' takes them, for the cards at hand, where there is a GPU.
ifeq ($(origin NVCC),undefined)
ifeq ($(filter-out demo report docs check-docs setup clean help dist format,$(or $(MAKECMDGOALS),all)),)
ifeq ($(wildcard $(BUILD)/has-hopper),)
CARDS := $(if $(filter report,$(MAKECMDGOALS)),$(filter 8.% 9.% 10.% 12.%,$(compute_capabilities)))
ifeq ($(CARDS),)
NVCC :=
else ifeq ($(origin CUDA_ARCHS)$(filter 8.%,$(CARDS)),file)
CUDA_ARCHS := 90a
endif
endif
endif
endif

ifeq ($(origin NVCC),undefined)
NVCC := $(firstword $(shell command -v nvcc) $(wildcard $(or $(CUDA_HOME),/usr/local/cuda)/bin/nvcc))
NO_HOPPER := $(if $(NVCC),,nvcc was not found)
endif

ifneq ($(NVCC),)
NVCC_RELEASE := $(shell $(NVCC) --version 2>/dev/null | sed -n 's/.*release \([0-9.]*\).*/\1/p')
NO_HOPPER := $(if $(filter-out 8.% 9.% 10.% 11.%,$(NVCC_RELEASE)),,$(NVCC) is not nvcc 12 or later)
endif

ifneq ($(NO_HOPPER),)
ifdef CI
$(error the hopper target cannot be built: $(NO_HOPPER) (NVCC= leaves it out on purpose))
endif
$(info The hopper target is left out: $(NO_HOPPER).)
else ifneq ($(and $(NVCC),$(wildcard kernels/hopper/*.cu)),)
TARGETS += hopper
# nvcc may be a wrapper, so it is asked where its toolkit is.
CUDA_ROOT := $(abspath $(shell $(NVCC) --dryrun -E -x cu /dev/null 2>&1 | sed -n 's/^.. TOP=//p'))
CUDA_INCLUDE := $(firstword $(wildcard $(CUDA_ROOT)/include $(CUDA_ROOT)/targets/*/include))
FP4_LDLIBS += $(addprefix -L,$(firstword $(dir $(wildcard \
    $(foreach d,lib64 lib targets/*/lib,$(CUDA_ROOT)/$d/libcudart_static.a))))) -lcudart_static -lrt
endif

# Two targets need g++ for their models. 'demo' leaves them out unless they are already built.
ifeq ($(origin MODEL_CXX),undefined)
ifneq ($(filter-out demo,$(or $(MAKECMDGOALS),all))$(wildcard $(CUDA_BUILD)/flags/hip),)
MODEL_CXX := $(shell command -v g++)
ifeq ($(MODEL_CXX)$(filter setup clean help,$(MAKECMDGOALS)),)
$(if $(CI),$(error the cdna4 and blackwell targets need g++ (MODEL_CXX= leaves them out on purpose)))
$(info The cdna4 and blackwell targets are left out: g++ was not found.)
endif
endif
endif
TARGETS += $(if $(MODEL_CXX),cdna4 blackwell)

# Blackwell cards need nvcc 12.8. Without it the target has only its model.
BLACKWELL_CARD := $(if $(and $(MODEL_CXX),$(filter hopper,$(TARGETS))),$(filter-out \
    $(addprefix 12.,0 1 2 3 4 5 6),$(NVCC_RELEASE)))
