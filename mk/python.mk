# The Python package: its native files, its tests and its type check.
.PHONY: python test-python test-newest venv-newest check-python-install lint-package

NATIVE = $(BUILD)/python/native
OPERATORS = $(call objects,$(wildcard python/operators/*.c))
-include $(OPERATORS:.o=.d)

# PyTorch's exceptions pass through them.
$(OPERATORS): private DEFINES = -fexceptions

## python: the native files of the Python package, which PYTHONPATH=python then finds
python: $(NATIVE)/libfp4lab.so $(NATIVE)/fp4lab

# Unlike the installed library, this one holds the harness too. It does without safetensors, since a
# static jansson cannot go into a shared library. The archive supplies the generated objects.
$(NATIVE)/libfp4lab.so: $(call objects,$(filter-out experiments/tensors/safetensors/%,$(LIBRARY))) \
    $(OPERATORS) $(BUILD)/python/absent.o $(BUILD)/stamp.o $(BUILD)/libfp4lab.a mk/exports.map
	$(call say,LINK,$@) mkdir -p $(@D) && $(CC) -shared $(LDFLAGS) $(filter %.o %.a,$^) \
	    $(PUBLIC_LDLIBS) -Wl,-Bsymbolic,--version-script=mk/exports.map,--no-undefined -o $@

$(BUILD)/python/absent.o: experiments/tensors/safetensors/absent.c $(BUILD)/libfp4lab.a
	$(call say,CC,$<) mkdir -p $(@D) && $(compile_c) -UFP4_HAVE_JANSSON -c $< -o $@

$(NATIVE)/fp4lab: $(BUILD)/fp4lab
	@mkdir -p $(@D) && cp -f $< $@

# The tests run under PYTHON if that is given, else under python3 if it has their packages, else in
# an environment of their own.
ifeq ($(origin PYTHON),undefined)
ifneq ($(filter test% lint% check-% venvs,$(MAKECMDGOALS)),)
PYTHON := $(if $(CI),,$(shell python3 -c 'from importlib.util import find_spec as has; \
    print("python3" * all(map(has, ["numpy", "pytest", "torch"])))' 2>/dev/null))
endif
ifeq ($(PYTHON),)
PYTHON := $(VENVS)/python/venv/bin/python
PYTHON_READY = $(VENVS)/python/venv/ready
endif
endif

# Where the packages cannot be had, CI fails and others go on.
venvs: $(PYTHON_READY)
$(VENVS)/python/venv/ready: FORCE
	@sh mk/scripts/venv.sh $(@D) python/requirements.txt || { echo "The packages of" \
	    "python/requirements.txt could not be installed, so what needs them is left out."; \
	    [ -z "$(CI)" ]; }
if_python = $(if $(PYTHON_READY),[ ! -f $(PYTHON_READY) ] ||)

# Many tests start a Python. Without bytecode, each would spend four seconds compiling PyTorch.
BYTECODE = $(or $(PYTHONPYCACHEPREFIX),$(abspath $(BUILD)/python/bytecode))
pytest = $(if_python) PYTHONDONTWRITEBYTECODE= PYTHONPYCACHEPREFIX=$(call quote,$(BYTECODE)) \
    FP4LAB_NATIVE=$(call quote,$(abspath $(NATIVE))) \
    PYTHONPATH=$(call quote,$(CURDIR)/python) $(PYTHON) -m pytest -q

## test-python: run the Python tests; PYTESTFLAGS='-k layout' runs some
test-python: python $(PYTHON_READY)
	@$(pytest) $(PYTESTFLAGS)

# What leans most on PyTorch's and Triton's insides. Removing the folder gets newer releases.
NEWEST = $(VENVS)/newest/venv
NEWEST_TESTS = python/tests/test_ops.py python/tests/submission/test_interpreter.py \
    python/tests/submission/test_stand_ins.py \
    python/tests/submission/test_examples.py::test_the_triton_example_is_right_on_every_kind_of_data
## test-newest: run a few Python tests on the newest PyTorch and Triton, which it installs (5 GB)
test-newest: python venv-newest
	@$(NEWEST)/bin/pip --disable-pip-version-check list | grep -E '^(torch|triton) '
	@$(MAKE) test-python PYTHON=$(NEWEST)/bin/python PYTESTFLAGS=$(call quote,$(NEWEST_TESTS))

venv-newest:
	@sh mk/scripts/venv.sh $(NEWEST) python/requirements-newest.txt

# The wheel is made of this build, so its make must come to the same flags.
check-install: check-python-install
check-python-install: python $(PYTHON_READY)
	@export WERROR=$(call quote,$(WERROR)); $(pytest) -m install

# Python cannot load a sanitized library, and TESTFLAGS asks for some of the C tests.
ifeq ($(TESTFLAGS)$(findstring -fsanitize,$(CFLAGS)),)
test: test-python
endif

# The package is checked against the types of NumPy and PyTorch, so where they are installed.
PACKAGE_FILES = $(filter-out python/tests/%,$(filter python/%,$(PYTHON_FILES)))
ifneq ($(PACKAGE_FILES),)
lint-python: lint-package
lint-package: $(LINT_VENV)/ready $(PYTHON_READY)
	$(call say,MYPY,$(words $(PACKAGE_FILES)) files) $(if_python) MYPYPATH=python \
	    $(LINT_VENV)/bin/mypy --strict --ignore-missing-imports --no-error-summary \
	    --python-executable $(PYTHON) --cache-dir $(VENVS)/lint/mypy-package $(PACKAGE_FILES)
endif
