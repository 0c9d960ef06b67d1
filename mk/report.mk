# The writers of reports. They come after the library on the link line, so it is named again.
$(PROGRAM): $(call objects,$(wildcard cli/report/*.c))
$(PROGRAM): private LIBS := $(BUILD)/libunwindfuzz.a $(LIBS)

$(BUILD)/obj/cli/report/html.o: cli/report/page.css cli/report/page.js
