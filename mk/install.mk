# Installing, and the source archive.
.PHONY: install uninstall dist check-install

PREFIX ?= /usr/local
root = $(call quote,$(DESTDIR)$(absolute_prefix))
absolute_prefix = $(if $(filter /%,$(firstword $(PREFIX))),,$(CURDIR)/)$(PREFIX)

# Before 1.0 any minor release may change the interface.
SONAME = libfp4lab.so.$(basename $(VERSION))

# What fp4lab.h declares. The harness stays in the command.
PUBLIC = $(call objects,$(filter-out experiments/%,$(LIBRARY))) $(CARD_OBJECTS) \
    $(BUILD)/registry.o $(BUILD)/stamp.o $(BUILD)/tunings.o
PUBLIC_LDLIBS = $(LDLIBS) $(filter-out $(JANSSON),$(FP4_LDLIBS))

$(BUILD)/lib/libfp4lab.a: $(PUBLIC) $(BUILD)/flags/link
	$(call say,AR,$@) mkdir -p $(@D) && rm -f $@ && $(AR) qcs $@ $(PUBLIC)

# The shared library exports those of its symbols that the installed headers name.
EXPORTS = $(BUILD)/lib/exports.map
$(EXPORTS): $(BUILD)/lib/libfp4lab.a FORCE
	@$(CC) -E -P -I. fp4lab.h | grep -ow 'fp4_[a-z0-9_]*' >$@.named && \
	    { echo '{ global:'; nm -gP --defined-only $< | cut -d' ' -f1 | grep -Fxf $@.named | \
	      sort -u | sed 's/$$/;/'; echo 'local: *; };'; } >$@.new && $(replace)

$(BUILD)/lib/$(SONAME): $(PUBLIC) $(BUILD)/flags/link $(EXPORTS)
	$(call say,LINK,$@) mkdir -p $(@D) && $(CC) -shared $(LDFLAGS) $(PUBLIC) $(PUBLIC_LDLIBS) \
	    -Wl,-soname,$(SONAME),--version-script=$(EXPORTS),--no-undefined -o $@

INSTALLED = $(BUILD)/fp4lab $(BUILD)/lib/libfp4lab.a $(BUILD)/lib/$(SONAME)
# $(call install_into,QUOTED_DESTINATION,PREFIX)
install_into = sh mk/scripts/install.sh $(BUILD) $1 $(call quote,$2) $(VERSION) \
    $(call quote,$(strip $(PUBLIC_LDLIBS)))

## install: the command, the library and its header, under PREFIX
install: $(INSTALLED)
	$(call say,INSTALL,$(subst ',,$(DESTDIR)$(PREFIX))) $(call install_into,$(root),$(absolute_prefix))

## uninstall: remove what 'install' put under PREFIX
uninstall:
	cd $(root) && rm -rf bin/fp4lab lib/libfp4lab.* lib/pkgconfig/fp4lab.pc include/fp4lab.h \
	    include/fp4lab share/fp4lab

## dist: a source archive under build/
dist: ARCHIVE = $(BUILD)/fp4lab-$(VERSION).tar.gz
dist:
	@git ls-files --error-unmatch Makefile >/dev/null 2>&1 || \
	    { echo "make dist needs a git checkout" >&2; exit 1; }
	@mkdir -p $(BUILD)/dist && sh mk/scripts/stamp.sh >$(BUILD)/dist/COMMIT && \
	    git ls-files -z >$(BUILD)/dist/files
	$(call say,TAR,$(ARCHIVE)) tar -czf $(ARCHIVE).new --owner=0 --group=0 --numeric-owner \
	    --transform 's|^|fp4lab-$(VERSION)/|S' --null -T $(BUILD)/dist/files -C $(BUILD)/dist COMMIT
	@mv $(ARCHIVE).new $(ARCHIVE)

## check-install: build the archive's sources, install them, and use that from elsewhere
check-install: dist $(INSTALLED)
	@CC=$(call quote,$(CC)) sh tests/build/install.sh $(BUILD)/fp4lab-$(VERSION).tar.gz \
	    $(if $(FP4LAB_LONG),,$(BUILD))
