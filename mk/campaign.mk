# These scripts are built into the program.
$(BUILD)/obj/fuzz/bundle.o: scripts/hosts/pack scripts/hosts/shard
