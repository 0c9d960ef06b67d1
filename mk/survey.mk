# The survey of Debian's programs. See docs/known-faults.md.

SUITES ?= bookworm trixie
SURVEY_TARGETS ?= libgcc libunwind libunwind-backtrace llvm-libunwind
SURVEYED := $(SUITES:%=$(BUILD)-debian/survey-%.json)

.PHONY: survey $(SURVEYED)
$(SURVEYED): $(BUILD)-debian/survey-%.json:
	@mkdir -p $(@D)
	survey/run $(@D) $* '$(or $(ONLY),.)' $(SURVEY_TARGETS) >$@

# Only a whole survey replaces the published results.
survey: $(SURVEYED)
	survey/tabulate $(if $(ONLY)$(filter-out file,$(origin SUITES) $(origin SURVEY_TARGETS)),,--publish) $^

all: $(HELPERS)/debian.known
$(HELPERS)/debian.known: survey/debian.known
	@mkdir -p $(@D)
	cp $< $@
