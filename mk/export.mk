# The sources that `export --format c` copies into a reproducer.
$(BUILD)/obj/replay/reproducer.o: replay/reproducer/template.c $(wildcard replay/targets/*.c)
