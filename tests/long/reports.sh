# shellcheck shell=bash
# These need Chromium, and two packages from npm. They install what is missing.
# shellcheck source=tests/reports.sh
. "$ROOT/tests/reports.sh"

need_program() {
	local sudo=
	[ "$(id -u)" = 0 ] || sudo=sudo
	command -v "$1" >/dev/null ||
		$sudo env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=600 install -q -y --no-install-recommends "$@"
}

need_module() {
	need_program npm
	npm install --prefix . --silent --no-audit --no-fund --ignore-scripts "$1"
}

# Real faults of three unwinders, one of them known, and the findings with hostile names.
varied_reports() {
	nasty_findings
	profiler_corpus profile
	for target in libgcc libunwind llvm-libunwind; do
		expect 1 unwindfuzz fuzz -t $target -c profile --runs 30000 --seed 1 -o found
	done
	echo 'libunwind:* reported upstream' >known.txt
	expect 0 unwindfuzz report found "$FOLDER" --known known.txt "${ALL_FORMATS[@]}"
}

# SCREENSHOTS names a folder to keep them in.
test_the_page_in_chromium() {
	need_program chromium fonts-dejavu-core
	need_module playwright-core@1.66.1
	varied_reports
	NODE_PATH=$PWD/node_modules node "$ROOT/tests/long/browser.js" "$(command -v chromium)" r.html "${SCREENSHOTS:-.}"
}

# validate FILE: leaves the errors that the SARIF SDK finds, by the schema and the rules beyond it.
validate() {
	DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 node_modules/@microsoft/sarif-multitool-linux/Sarif.Multitool \
		validate "$1" --output "$1.checked" >validator.log || true
	jq -c '.runs[0] | (.results + (.invocations[0].toolExecutionNotifications // []))[] | select(.level == "error")' "$1.checked" >out
}

test_sarif_passes_the_reference_validator() {
	need_module @microsoft/sarif-multitool-linux@5.7.0
	chmod +x node_modules/@microsoft/sarif-multitool-linux/Sarif.Multitool
	varied_reports
	expect 2 unwindfuzz report "missing$NASTY" "$ROOT/tests/fixtures/format-1/finding.uwf" -o failed.sarif
	for file in r.sarif failed.sarif; do
		validate $file
		holds '. == []'
	done
	jq '.runs[0].results[0].level = "grave"' r.sarif >spoilt.sarif
	validate spoilt.sarif
	holds 'length > 0'
}
