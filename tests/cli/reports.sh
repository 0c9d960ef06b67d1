# shellcheck shell=bash
# shellcheck disable=SC2016 # The dollars are jq's.
# shellcheck source=tests/reports.sh
. "$ROOT/tests/reports.sh"

# found/: one crash of libgcc, from a wild pc and a changed stack word at $WORD.
one_crash() {
	sample_case
	WORD=$(printf '0x%x' $(($(unwindfuzz show sample.uwf --json | jq -r .regs.sp) + 16)))
	expect 0 unwindfuzz edit sample.uwf --set pc=0x423 --set "[$WORD]=0x1234" -o wild.uwf
	expect 1 unwindfuzz fuzz -t libgcc wild.uwf --runs 1 --seed 1 -o found --json "$@"
	SIGNATURE=$(jq -rs '.[0].signature' out)
	FILE=$(jq -rs '.[0].file' out)
}

test_a_campaign_is_told_alike_in_every_format() {
	one_crash "${ALL_FORMATS[@]}"
	local facts=(--arg signature "$SIGNATURE" --arg file "$FILE" --arg cause "$(unwindfuzz show --json "$FILE" | jq -r .cause.id)"
		--arg title "$(unwindfuzz show --bug-report "$FILE" | sed -n '1{s/^# //;s/`//g;p}')")
	read_junit
	holds 'map([.suite, .name, .state]) == [["libgcc", "campaign", "passed"], ["libgcc", "\($title) [\($signature) \($cause)]", "failure"]] and
		($title | test("^libgcc trusts an edited value (in|under) [_a-zA-Z]+ \\(libgcc_s.so.1\\)$")) and
		(.[1] | .type == "crash" and .message == "SIGSEGV at address 0x423 (unmapped)" and
		(.text | contains("\nfrom _Unwind_Backtrace+") and endswith("unwindfuzz replay " + $file)))' "${facts[@]}"
	read_sarif
	holds '.[0] | .invocations[0].executionSuccessful and (.results | length == 1) and
		.tool.driver.rules[.results[0].ruleIndex].id == "crash" and (.results[0] | .ruleId == "crash" and
		.level == "error" and .suppressions == [] and .properties.signature == $signature and
		.locations[0].physicalLocation.artifactLocation.uri == $file and
		.partialFingerprints["signature/v1"] == $hash and .stacks[0].frames[0].module == "libgcc_s.so.1")' \
		"${facts[@]}" --arg hash "$(printf %s "$SIGNATURE" | sha256sum | cut -c-64)"
	read_markdown
	page_holds 'at("h2")[0].text == "unwindfuzz: 1 finding" and
		at("tbody tr")[0].children[:4] == ["new", "crash", "plausible", $title] and
		at("tbody tr")[1].children[:10] == ["libgcc", "1", "0", "0", "0", "0", "0", "0", "0", "1"] and
		at("details pre")[1].text == "unwindfuzz replay \($file)\n"' "${facts[@]}"
	# The folder holds all that the campaign knew. Only its clock was finer.
	mkdir again
	expect 0 unwindfuzz report found/ "$FILE" -o again/r.sarif --junit again/r.xml --json
	holds 'map({files, findings, new, known}) == [{files: {junit: "again/r.xml", sarif: "again/r.sarif"}, findings: 1, new: 1, known: 0}]'
	same r.sarif again/r.sarif
	same <(sed 's/time="[^"]*"//' r.xml) <(sed 's/time="[^"]*"//' again/r.xml)
}

test_the_page_shows_the_edits_and_the_fault() {
	one_crash
	expect 0 unwindfuzz report found -o r.html
	unwindfuzz show --json "$FILE" >finding.json
	unwindfuzz replay -t libgcc --json sample.uwf >unedited.json
	read_html
	page_holds 'at("h1")[0].text == "1 finding" and (at("h3")[0].text | startswith("1 plausible")) and
		at("#oracles tbody tr")[1].children[:3] == ["libgcc", "1", "0"] and
		(at("details.card.finding#[^ ]*")[0].attributes.id as $id | at(" a(.new)?") | length == 2 and
			all(.attributes.href == "#" + $id))'
	page_holds '(at("registers.* div.edited") | map(.children) == [["pc", "0x423 1was " + $case[0].edits[0].original]]) and
		(at("stack.* tr.edited") | map(.children[1:3]) == [[$word, "0000000000001234"]]) and
		(at("stack.* tr.edited td b.mark") | map(.text) == ["2"]) and
		(at("stack.* b.pointer") | any(.text == "sp"))' --arg word "$WORD" --slurpfile case finding.json
	page_holds '(at("frames.* tr")[1:] | map(.children[2] | split(" ")[0]) == [$unedited[0].frames[].pc])' --slurpfile unedited unedited.json
	page_holds 'all(.attributes | has("src") or (.href // "#" | startswith("#") | not) | not)'
	lacks r.html 'url\(|@import|https?:'

	jq -rs 'map(select(.path | test("fault.*listing.* tr(.here)?$")) | .children[0] + " " + .attributes.title)[]' out >listed
	page_holds 'at("fault.* tr.here") | map("0x" + .children[0]) == [$case[0].fault.offset]' --slurpfile case finding.json
	local start
	start=$(grep -o '0x[0-9a-f]*' <<<"$SIGNATURE" | head -n 1)
	objdump -d --insn-width=16 --start-address="$start" --stop-address=$((start + 0x2000)) \
		"$(cc -print-file-name=libgcc_s.so.1)" | awk -F '\t' '{ gsub(/[ :]/, ""); print $1, $2 }' >expected
	equal "$(grep -cxFf listed expected)" 12
}

test_a_replay_has_a_test_for_each_case() {
	expect 0 unwindfuzz record --step forgetful -- "$PROGRAMS/handwritten"
	expect 1 unwindfuzz replay -q -t libgcc -t frame-pointer --stack-budget 128K "${ALL_FORMATS[@]}"
	read_junit
	holds 'group_by(.suite) | map(map(.state)) == [["passed", "passed", "passed", "passed", "passed"],
		["passed", "passed", "failure", "passed", "passed"]]'
	read_sarif
	holds '.[0].results | length == 1 and .[0].ruleId == "wrong"'
	read_html
	page_holds '(at("h3")[0].text | startswith("1 recorded")) and at("frames.* th")[2].text[:4] == "True" and
		(at("frames.* tr")[2].children[2] | test(" main\\+0x")) and (at("td.differs") | length == 1) and
		(at("program.* tr.here") | length == 1)'
	jq -rs 'map(select(.path | endswith("div.command code")))[0].text' out >repeat.sh
	has repeat.sh '^unwindfuzz replay -t libgcc --stack-budget 131072 -c corpus [0-9a-f]{12}$'
	expect 1 bash repeat.sh
	has out 'libgcc:wrong:cfi:handwritten:forgetful'

	expect 0 unwindfuzz replay -t frame-pointer --markdown r.md
	has r.md '^## unwindfuzz: No findings$'
}

test_known_findings_are_skipped_with_their_reason() {
	one_crash
	printf '%s\n' 'libgcc:crash:* <b>reported</b> upstream' 'libgcc:loop mended long ago' >known.txt
	expect 0 unwindfuzz report found --known known.txt --junit folder.xml
	expect 0 unwindfuzz fuzz -t libgcc wild.uwf --runs 1 -o other --known known.txt --junit fuzz.xml
	expect 0 unwindfuzz replay found --known known.txt "${ALL_FORMATS[@]}"
	for file in folder.xml fuzz.xml r.xml; do
		read_junit $file
		holds 'all(.state != "failure") and any(.state == "skipped" and .message == "known: <b>reported</b> upstream")'
	done
	holds 'any(.name == "libgcc:loop" and (.message | startswith("stale")))'
	read_sarif
	holds '.[0] | (.results // []) == [] and any(.invocations[0].toolExecutionNotifications[];
		.level == "note" and (.message.text | test("^libgcc:crash:.* is known: .*reported.* upstream")))'
	read_markdown
	page_holds 'at("h2")[0].text == "unwindfuzz: No new findings, 1 known" and at("li")[0].text == "libgcc:loop" and
		(at("tbody tr")[0].children | .[0] == "known" and .[4] == "<b>reported</b> upstream")'
	read_html
	page_holds '(at("header.green") | length == 1) and at("span.reason")[0].text == "<b>reported</b> upstream"'
}

test_names_from_a_case_stay_text() {
	nasty_findings
	for verb in show ls 'replay -t libgcc'; do
		# shellcheck disable=SC2086 # a verb with its options
		unwindfuzz $verb "$FOLDER" >>terminal 2>&1 || [ $? = 1 ]
	done
	expect 0 unwindfuzz report "$FOLDER" "${ALL_FORMATS[@]}"
	for file in terminal r.xml r.sarif r.md r.html; do
		iconv -f UTF-8 -t UTF-8 $file >/dev/null
		lacks $file $'[\x01-\x08\x0b-\x1f\x7f]|\xe2\x80\xae|\xef\xbf\xbf|^# '
	done
	grep -qF -- "$SHOWN" terminal
	local names=(--arg wrong "libgcc:wrong:cfi:p$SHOWN:</script></details>\\x0a# $SHOWN"
		--arg stack "uses_r12_bytes:stack:</script></details>\\x0a# $SHOWN"
		--arg wrong_title "Wrong unwind tables in </script></details>\\x0a# $SHOWN (p$SHOWN)"
		--arg stack_title "uses_r12_bytes trusts an edited value in </script></details>\\x0a# $SHOWN (t$SHOWN.so)")
	read_junit
	holds 'map(select(.state == "failure") | .name[:-14]) == ["\($wrong_title) [\($wrong)", "\($stack_title) [\($stack)"]' "${names[@]}"
	read_sarif
	holds '.[0].results | map(.properties.signature) == [$wrong, $stack] and
		all(.message.text | contains("{{0}}") and (gsub("{{|}}"; "") | test("[{}]|\\]\\(") | not))' "${names[@]}"
	jq -r '.results[].locations[0].physicalLocation.artifactLocation.uri' out >uris
	lacks uris '[^-A-Za-z0-9._/%]'
	test -f "$(printf %b "$(sed -n '1s/%/\\x/gp' uris)")"
	read_markdown
	page_holds '(map(.tag) | unique) - ["html", "head", "body", "h2", "p", "table", "thead", "tbody", "tr", "th", "td",
		"strong", "code", "pre", "details", "summary"] == [] and (at("summary") | map(.text) == [$wrong_title, $stack_title]) and
		(at("tbody tr")[:2] | map(.children[3] | gsub("\\\\x7c"; "|")) == [$wrong_title, $stack_title])' "${names[@]}"
	jq -js 'map(select(.tag == "pre").text | select(startswith("unwindfuzz")))[]' out >markdown.sh
	read_html
	page_holds '(at("code.signature") | map(.text) == [$wrong, $stack]) and (at("b.title") | map(.text) == [$wrong_title, $stack_title]) and
		(at("script") | length == 1) and
		all(.tag != "img" and (.attributes | keys | any(startswith("on")) | not))' "${names[@]}"
	jq -rs 'map(select(.path | endswith("div.command code")))[].text' out >html.sh
	same html.sh markdown.sh
	expect 1 bash html.sh
	has out '  wrong  libgcc:'
	has out '  stack  uses_r12_bytes:'
	test ! -e pwned
}

test_a_signal_leaves_the_reports() {
	sample_case
	set -m
	for signal in INT TERM; do
		unwindfuzz fuzz -t libgcc sample.uwf --time 1000 --seed 1 -o $signal "${ALL_FORMATS[@]}" >$signal.log 2>&1 &
		await grep -q '\.uwf' $signal.log
		kill -$signal $!
		wait $! || equal $? 1
		read_junit
		holds 'map(select(.state == "failure")) | length == $count' --argjson count "$(find $signal -name '*.uwf' | wc -l)"
		read_sarif
		has r.md '^The campaign did not run to its end'
		has r.html '<td>interrupted</td>'
		rm r.*
	done
}

test_campaigns_add_up() {
	sample_case
	for name in a b c; do
		expect 0 unwindfuzz fuzz -t frame-pointer sample.uwf --runs 2000 --seed 1 -o $name
	done
	cp a/.campaign/history/*.json out
	holds '.[0] | .target == "frame-pointer" and .ending == "finished" and .seed == "1" and
		(.samples[-1] | .[1] == 2000 and .[2] > 0) and ([.verdicts[]] | add == 2000)'
	# Two shards that overlap, and a campaign that resumed a day later.
	set_history a '.started = 1000 | .samples = [[0, 0, 0], [10, 1000, 30], [40, 2000, 35]] | .findings = [{signature: "x", seconds: 20}]'
	set_history b '.started = 1020 | .samples = [[0, 0, 0], [5, 1000, 20], [40, 2000, 40]] |
		.findings = [{signature: "x", seconds: 1}, {signature: "y", seconds: 10}]'
	set_history c '.started = 90000 | .samples = [[0, 0, 0], [1, 10, 39], [30, 2000, 45]] |
		.findings = [{signature: "y", seconds: 1}, {signature: "z", seconds: 15}]'
	mkdir all
	cp -r a/. b/. c/. all
	expect 0 unwindfuzz report all a -o r.html
	mkdir artifacts
	mv a b c artifacts
	expect 0 unwindfuzz report artifacts -o nested.html
	same r.html nested.html
	read_html
	page_holds '(at("#oracles tbody tr")[1].children | .[9] == "6,000" and .[11] == "90.0 s") and
		(at("legend li.c0") | map(.text) == ["frame-pointer 45", "frame-pointer 3"]) and
		(at("circle") | map(.text) == ["x, after 20.0 s", "y, after 30.0 s", "z, after 75.0 s"]) and
		(at("path.line")[0].attributes.d | [scan("V")] | length == 4)'

	expect 0 unwindfuzz fuzz -t "$PLUGINS/idle.so:works_on_its_own" sample.uwf --runs 100 -o plugin
	expect 0 unwindfuzz fuzz -t "$PLUGINS/idle.so:works_on_its_own" sample.uwf --runs 200 -j 2 -o plugin
	expect 0 unwindfuzz report plugin --format markdown -o -
	has out '^\| `works_on_its_own` (\| 0 ){8}\| 300 \|'
}

test_a_job_that_failed_is_never_green() {
	one_crash
	refuses 'nonesuch' unwindfuzz fuzz -t nonesuch sample.uwf -o other "${ALL_FORMATS[@]}"
	read_junit
	holds 'length == 1 and .[0].state == "error" and (.[0].message | test("nonesuch"))'
	read_sarif
	holds '.[0].invocations[0] | (.executionSuccessful | not) and .toolExecutionNotifications[0].level == "error"'
	has r.md '^## unwindfuzz: Not completed$'
	has r.html '<h1>Not completed</h1>'

	echo junk >junk.uwf
	expect 2 unwindfuzz replay -t libgcc sample.uwf junk.uwf --junit r.xml
	read_junit
	holds 'map([.name, .state]) == [["job", "error"], ["sample.uwf", "passed"]]'
	expect 0 unwindfuzz edit sample.uwf --set stack_room=64 -o cramped.uwf
	refuses 'every run was incomplete' unwindfuzz replay -t "$PLUGINS/oracles.so:empty" cramped.uwf --junit r.xml
	read_junit
	holds 'map(.state) == ["error", "skipped"]'

	mkdir empty
	refuses 'holds no findings and no campaign' unwindfuzz report empty -o r.md
	has r.md 'Not completed'
	refuses 'not a finding' unwindfuzz report sample.uwf -o r.md
	rm found/*.uwf
	set_history found '.verdicts = {incomplete: 1} | .findings = []'
	refuses 'nothing was tested' unwindfuzz report found -o r.md
}

test_a_damaged_history_costs_no_finding() {
	one_crash
	cp found/.campaign/history/*.json good.json
	for damage in '[]' 'del(.target)' '.seed = 1' '.started = 1e300' '.ending = "x"' '.verdicts.ok = -1' '.samples = []' \
		'.samples = [[2, 0, 0], [1, 0, 0]]' '.samples = [[1]]' '.findings = [{signature: {hex: "zz"}, seconds: 0}]'; do
		jq "$damage" good.json >found/.campaign/history/other.json
		refuses 'other.json is damaged' unwindfuzz report found -o r.md
		has r.md 'Not completed: 1 finding'
	done
	head -c 50 good.json >found/.campaign/history/other.json
	refuses 'other.json is damaged' unwindfuzz report found -o r.md
	jq '.format = 2' good.json >found/.campaign/history/other.json
	refuses 'later format' unwindfuzz report found -o r.md
	jq '.more = 1 | .samples = [[1e11, 9e15, 9e15, 4]]' good.json | sed 's/9e+15/9000000000000000/I' >found/.campaign/history/other.json
	expect 0 unwindfuzz report found -o r.html
	lacks r.html '[MHV"](-?nan|-?inf)'
}

test_a_bad_path_is_refused_before_the_work() {
	sample_case
	cp sample.uwf before
	local fuzz=(unwindfuzz fuzz -t libgcc sample.uwf --time 1000 -o found)
	refuses 'name of a case' "${fuzz[@]}" --junit sample.uwf
	refuses 'name of a case' unwindfuzz report before -o before
	refuses 'not a regular file' "${fuzz[@]}" --sarif .
	refuses 'sample.uwf' "${fuzz[@]}" --html sample.uwf/r.html
	refuses 'two reports' "${fuzz[@]}" --sarif r --junit ./r
	refuses 'standard output' "${fuzz[@]}" --markdown - --json
	refuses '-o FILE is missing' unwindfuzz report found
	refuses 'same format' unwindfuzz report found -o a.xml --junit b.xml
	same sample.uwf before
	expect 0 unwindfuzz replay -t libgcc sample.uwf --junit new/folder/r.xml
	test -s new/folder/r.xml
}

test_a_finding_of_the_first_format() {
	expect 0 unwindfuzz report "$ROOT/tests/fixtures/format-1/finding.uwf" "${ALL_FORMATS[@]}"
	read_html
	page_holds '(at("p.mono.site") | length > 1) and (at("figure.card") == [])'
	read_sarif
	holds '.[0].results[0].locations[0].physicalLocation.artifactLocation.uri | startswith("file:///")'
}

test_the_commands_in_the_manual() {
	profiler_corpus
	sed -n '/^unwindfuzz /{s/--time 5/--runs 3000 --seed 1/;p}' "$ROOT/docs/guide/reports.md" >commands
	expect 1 bash -c "$(sed -n 1p commands)"
	expect 0 bash -c "$(sed -n 2p commands)"
	expect 1 bash -c "$(sed -n 3p commands)"
	ls junit.xml found.sarif summary.md report.html replay.xml
}

test_a_case_with_registers_alone_on_another_architecture() {
	expect 0 unwindfuzz import "$ROOT/tests/fixtures/logs/openj9-aarch64.txt"
	expect 1 unwindfuzz replay -t "$PLUGINS/aborter.so" --html r.html
	read_html
	page_holds '(at("registers.* dt") | map(.text) | .[:3] == ["pc", "sp", "fp"] and any(. == "x28")) and
		at("section.stack.whole") == [] and at("program.* tr") == [] and
		(at("fault.* tr.here") | length == 2 and .[1].children[1] == "call")'
}

test_markdown_stays_small_enough_for_a_job_page() {
	sample_case
	printf 'use_stack %0600000d\n' 0 >renames
	objcopy --redefine-syms renames "$PLUGINS/oracles.so" long.so
	expect 0 unwindfuzz edit sample.uwf --set r12=100000 -o deep.uwf
	expect 1 unwindfuzz replay -t ./long.so:uses_r12_bytes -t "$PLUGINS/oracles.so:changes_rbx" deep.uwf --markdown r.md
	(($(wc -c <r.md) < 1 << 20))
	read_markdown
	page_holds 'at("h2")[0].text == "unwindfuzz: 2 findings" and (at("summary") | length == 1) and
		(at("p") | any(.text | startswith("1 more did not fit")))'
}

test_the_mildest_case_stands_for_its_signature() {
	one_crash
	expect 0 unwindfuzz edit sample.uwf --set pc=0x423 -o short.uwf
	expect 1 unwindfuzz replay -t libgcc wild.uwf short.uwf wild.uwf --sarif r.sarif
	read_sarif
	holds '.[0].results | map([.occurrenceCount, .properties.command]) == [[3, "unwindfuzz replay -t libgcc short.uwf"]]'
}
