# shellcheck shell=bash
# shellcheck source=tests/docs/pages.sh
. "$ROOT/tests/docs/pages.sh"

test_every_command_in_the_manual_parses() {
	mapfile -t files < <(all_pages && find "$ROOT/examples" -name '*.yml' -o -name '*.sh')
	check_commands "${files[@]}" >out
	[[ $(<out) =~ ^([0-9]+)\ commands$ && ${BASH_REMATCH[1]} -ge 80 ]] || fail "$(<out)"
}

test_every_example_in_the_help_parses() {
	for verb in '' $(all_verbs); do
		unwindfuzz ${verb:+"$verb"} --help | sed -n '/^Example: /,$s/^\(Example:\)\? *//p'
	done >examples
	check_commands examples >out
	equal "$(<out)" "$(grep -o 'unwindfuzz ' examples | wc -l) commands"
}

# shellcheck disable=SC2016 # the backticks are Markdown's
test_the_check_sees_a_stale_command() {
	printf '%s\n' 'Use `replay --quick`, `unwindfuzz frob` or `prune [-o DIR] [--dry-run]`.' '```sh' \
		'dmesg | unwindfuzz import - --max many' "unwindfuzz fuzz -t libgcc \\" '	--minutes 3' \
		'A=1 build/unwindfuzz diff "$(ls a b)" >log 2>&1' 'unwindfuzz ls --json | jq -r .id # unwindfuzz nothing' '```' >page.md
	check_commands page.md >out
	has out '^page.md:1: replay has no --quick'
	has out "^page.md:1: .*no verb 'frob'"
	has out '^page.md:3: .*--max needs'
	has out '^page.md:5: .*no option --minutes'
	has out '^page.md:6: .*argument is missing'
	equal "$(grep -c ^page out) of $(tail -n 1 out)" '5 of 7 commands'
	printf '```sh\nunwindfuzz show nothing.uwf | cat\n```\n' >page.md
	! (from_nothing=1 run_page "$PWD/page.md") 2>said || fail "a failing command passed"
	has said '^2 unwindfuzz show'
}

test_links_lead_somewhere_and_the_index_lists_every_page() {
	for page in $(all_pages); do
		while IFS='#' read -r path anchor; do
			file=${page%/*}/${path:-${page##*/}}
			[ -e "$file" ] || fail "$page links to $path"
			[ -z "$anchor" ] || sed -n '/^#/{s/^#* //;s/[^[:alnum:] _-]//g;s/ /-/g;p}' "$file" | grep -ix -- "$anchor" >/dev/null ||
				fail "$page links to $path#$anchor"
		done < <(grep -oE '\]\([^):]+\)' "$page" | tr -d ']()' || true)
		[[ $page != "$ROOT"/docs/* || $page = */README.md ]] || has "$ROOT/docs/README.md" "\(${page#"$ROOT/docs/"}\)"
	done
}

test_the_files_that_code_and_pages_name_exist() {
	cd "$ROOT" || return
	grep -rhoIE --exclude-dir='build*' --exclude-dir='.git' --exclude-dir=tests --exclude-dir=debian \
		'\b(docs|base|core|verdict|process|capture|replay|minimize|fuzz|report|cli)/[a-z0-9_/-]+\.(md|c|h)\b' . |
		sort -u | xargs ls >/dev/null
}

test_the_readme_reaches_a_replayed_crash() {
	# Where libc has been mended, a planted fault stands in for it.
	unwindfuzz sweep -t libgcc -o tried -- printf '%.0f\n' 1e300 >tried.txt || true
	cp "$ROOT/README.md" .
	grep -q /crash- tried.txt || sed -i 's|-- printf .*|-- build/examples/planted_fault|' README.md
	from_nothing=1 run_page "$PWD/README.md"
	has .log '^1 unwindfuzz replay unedited.uwf'
	has .output 'blame tables: '
	has .log '^1 unwindfuzz replay small.uwf'
	has .output ' crash +libgcc:crash:'
}

test_the_tutorial_finds_and_mends_what_it_says() {
	from_nothing=1 run_page "$ROOT/docs/tutorial.md"
	equal "$(awk '{ print $3 "=" $1 }' .log | xargs)" \
		'sweep=1 record=0 ls=0 replay=0 fuzz=1 minimize=0 show=0 replay=1 fuzz=1 show=0 replay=0 fuzz=0'
	has .output 'on_sigprof:crash:'
}
