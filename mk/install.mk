# Installation, the source archive and the Debian package. See docs/guide/install.md.

# There is no bindir or libdir, since the program finds its lib folder beside its bin folder.
prefix ?= $(or $(PREFIX),/usr/local)
includedir ?= $(prefix)/include
datadir ?= $(prefix)/share
mandir ?= $(datadir)/man
docdir ?= $(datadir)/doc/unwindfuzz
pkgconfigdir ?= $(prefix)/lib/pkgconfig
completionsdir ?= $(datadir)/bash-completion/completions

quoted = '$(subst ','\'',$(1))'
INSTALL_SETTINGS = $(foreach name,BUILD VERSION DESTDIR prefix includedir mandir docdir pkgconfigdir \
	completionsdir,$(name)=$(call quoted,$($(name))))
DIST := unwindfuzz-$(VERSION)

.PHONY: install uninstall dist deb
install: all
	@$(INSTALL_SETTINGS) scripts/install

uninstall:
	@$(INSTALL_SETTINGS) scripts/install --undo

dist:
	@mkdir -p $(BUILD)
	scripts/dist $(DIST) $(BUILD)/$(DIST).tar.gz

# From the archive, so that nothing is written outside $(BUILD).
deb: dist
	rm -rf $(BUILD)/deb
	mkdir $(BUILD)/deb
	tar -xzf $(BUILD)/$(DIST).tar.gz -C $(BUILD)/deb
	cd $(BUILD)/deb/$(DIST) && env -u MAKEFLAGS dpkg-buildpackage --build=binary --no-sign
	mv $(BUILD)/deb/*.deb $(BUILD)/
	rm -rf $(BUILD)/deb
