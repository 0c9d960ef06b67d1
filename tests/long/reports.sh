# shellcheck shell=bash
# These need Chromium, and two packages from npm. They install what is missing.
# shellcheck source=tests/reports.sh
. "$ROOT/tests/reports.sh"

need_packages() {
	local sudo=
	[ "$(id -u)" = 0 ] || sudo=sudo
	dpkg -s "$@" >/dev/null 2>&1 ||
		$sudo env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=600 install -q -y --no-install-recommends "$@"
}

need_module() {
	command -v npm >/dev/null || need_packages npm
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
	need_packages chromium fonts-dejavu-core
	need_module playwright-core@1.66.1
	varied_reports
	NODE_PATH=$PWD/node_modules node "$ROOT/tests/long/browser.js" "$(command -v chromium)" r.html "${SCREENSHOTS:-.}"
}

SARIF_SDK=node_modules/@microsoft/sarif-multitool-linux

fits_schema() {
	/usr/bin/python3 -m jsonschema -i "$1" $SARIF_SDK/sarif-2.1.0.json
}

# validate FILE: leaves the SARIF SDK's complaints in `out`. It gets no network to try URIs on.
validate() {
	DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 unshare -rn $SARIF_SDK/Sarif.Multitool validate "$1" \
		--json-schema $SARIF_SDK/sarif-2.1.0.json --output "$1.checked"
	jq -c '.runs[0].results[]' "$1.checked" >out
}

test_sarif_passes_the_schema_and_the_reference_validator() {
	need_packages python3-jsonschema
	need_module @microsoft/sarif-multitool-linux@5.7.0
	chmod +x $SARIF_SDK/Sarif.Multitool
	varied_reports
	expect 2 unwindfuzz report "missing$NASTY" "$ROOT/tests/fixtures/format-1/finding.uwf" -o failed.sarif
	for file in r.sarif failed.sarif; do
		fits_schema $file
		validate $file
		# It says nothing of a file that it cannot read. This warning asks for a home page.
		holds 'map(.ruleId) == ["SARIF2005"]'
	done
	jq '.runs[0].results[0].level = "grave"' r.sarif >spoilt.sarif
	expect 1 fits_schema spoilt.sarif
}
