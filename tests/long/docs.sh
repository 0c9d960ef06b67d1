# shellcheck shell=bash
# shellcheck source=tests/docs/pages.sh
. "$ROOT/tests/docs/pages.sh"

# A page that needs a file of its reader's gets it from FIXTURES. PAGES=regex runs only some.
test_the_commands_of_every_guide_run() {
	local failed=() folder
	for page in $(all_pages | grep -vE '/(README|tutorial)\.md$' | grep -E "${PAGES:-.}") "$ROOT/examples/README.md"; do
		folder=$(mktemp -d "$PWD/page-XXXXXX")
		# In the background, since a shell ignores errors in a command whose status it tests.
		(cd "$folder" && run_page "$page") &
		wait $! || failed+=("${page#"$ROOT/"}")
	done
	echo "${failed[*]}" | is_empty
	[ -n "${PAGES:-}" ] || [ "$(cat page-*/.log | grep -c '^[01] ')" -ge 50 ]
}
