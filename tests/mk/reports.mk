test-build: $(BUILD)/tests/read_sarif

$(BUILD)/tests/read_sarif: tests/readers/read_sarif.go
	@mkdir -p $(@D)
	GO111MODULE=off GOPATH=/usr/share/gocode GOCACHE=$(abspath $(BUILD))/tests/go-cache go build -o $@ $<
