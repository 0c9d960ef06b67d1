# shellcheck shell=bash
# shellcheck source=tests/minidumps.sh
. "$ROOT/tests/minidumps.sh"

# Crashpad lists no mappings, and names libraries by their sonames. Debian has it only in Chromium.
test_crashpads_minidump_unwinds_to_main() {
	local handler=/usr/lib/chromium/chrome_crashpad_handler
	[ -x "$handler" ] || skip "chromium-common is not installed"
	expect 11 "$PROGRAMS/reported" "$handler" database
	expect 0 unwindfuzz import database/*/*.dmp
	lacks err 'cannot find'
	reaches_main libdw
	reaches_main libgcc
	expect 0 unwindfuzz show "$(unwindfuzz ls --json | jq -r 'select(.signal == 11).id')"
	has out 'SIGSEGV.*0x28'
}
