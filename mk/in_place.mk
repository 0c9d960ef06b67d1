$(BUILD)/libunwindfuzz.a: $(call objects,$(call sources,replay/in_place))
