# The example for the JVM. Without a JDK it is left out.

JDK ?= $(firstword $(wildcard /usr/lib/jvm/default-java $(JAVA_HOME)))
JDK_HEADERS = -isystem $(JDK)/include -isystem $(JDK)/include/linux

ifneq ($(wildcard $(JDK)/include/jvmti.h),)
all: $(BUILD)/examples/jvm/agent.so $(BUILD)/examples/jvm/Workload.class
endif

$(BUILD)/examples/jvm/agent.so: examples/jvm/agent.c
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -D_GNU_SOURCE $(JDK_HEADERS) $(WARNINGS) $(CFLAGS) $(LDFLAGS) -shared -fPIC -Wl,-z,now $< -o $@

$(BUILD)/examples/jvm/Workload.class: examples/jvm/Workload.java
	$(JDK)/bin/javac -d $(@D) $<

$(BUILD)/tidy/examples/jvm/agent.c.ok: LANGUAGE += $(JDK_HEADERS)
