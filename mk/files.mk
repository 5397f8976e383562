# safetensors needs jansson. It is linked statically, so that the command runs where it is not
# installed; a system with only the shared library gets that. JANSSON= leaves it out.
ifeq ($(origin JANSSON),undefined)
ifeq ($(shell $(CC) $(CPPFLAGS) -E -include jansson.h -x c /dev/null >/dev/null 2>&1 && echo found),found)
JANSSON := $(or $(wildcard $(shell $(CC) -print-file-name=libjansson.a)),-ljansson)
endif
endif

ifneq ($(JANSSON),)
FP4_CPPFLAGS += -DFP4_HAVE_JANSSON
FP4_LDLIBS := $(JANSSON) $(FP4_LDLIBS)
endif
