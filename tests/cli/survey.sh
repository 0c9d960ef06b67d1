# shellcheck shell=bash
# shellcheck disable=SC2016 # The backticks are Markdown's, and the dollars for the workloads' shell.
# shellcheck source=tests/sweeps.sh
. "$ROOT/tests/sweeps.sh"

# copy_survey: with the table of workloads on standard input, as a Windows editor saves it.
copy_survey() {
	mkdir docs
	cp -r "$ROOT/survey" .
	cp "$ROOT/docs/known-faults.md" docs/
	{ printf '\xef\xbb\xbf' && sed 's/$/\r/'; } >survey/workloads.txt
}

test_a_survey_proves_its_crashes_and_lists_them_as_known() {
	cc -O2 -g "$ROOT/examples/planted_fault.c" -o planted
	copy_survey <<<"mine  gcc  cp '$PWD/planted' . && ./planted"
	expect 0 survey/sweep results . libgcc
	expect 0 survey/prove results .
	mv out suite.json
	expect 0 survey/tabulate --publish suite.json
	has docs/known-faults.md '^\| planted \| `add_limbs` \| pushes rdi at \+0x0 and its tables do not say so \| libgcc \|  \| '
	has docs/known-faults.md '^## In libipt'
	cat results/reports/*-libgcc.log >gdb.txt
	has gdb.txt 'received signal SIGSEGV'
	sweep 0 -t libgcc --known survey/debian.known -o found -- ./planted
	holds 'any(.known == "planted: wrong tables in add_limbs")'

	# A crash that the real program does not show is marked.
	sed -i 's|\./planted|true|' survey/workloads.txt
	expect 0 survey/prove results .
	holds '.[0].causes | map(select(.cause.symbol == "add_limbs").verdicts) == [{"libgcc": "unproved"}]'
}

test_a_survey_fails_on_a_workload_that_fails_or_changes() {
	copy_survey <<-'END'
		broken  coreutils  false
		traced  grep       grep TracerPid /proc/self/status
		# A comment
		fine    coreutils  echo 7 >input && cat
	END
	expect 2 survey/sweep results .
	has out '^broken failed'
	has out '^traced failed: the sweep changed its output'
	has out '^fine: [0-9]+ instructions'
	expect 2 survey/sweep results nothing
	has err 'no workload matches nothing'
	echo 'Name true' >>survey/workloads.txt
	expect 2 survey/sweep results .
	has err 'workloads.txt:5: '
}

test_a_sweep_points_to_the_surveys_file() {
	mkdir -p copy/bin copy/lib
	cp "$BUILD/bin/unwindfuzz" copy/bin/
	cp -rs "$BUILD/lib/unwindfuzz" copy/lib/
	local known=$PWD/copy/lib/unwindfuzz/x86_64/debian.known
	same "$known" "$ROOT/survey/debian.known"
	sweep 1 --only swept -o found -- "$SWEPT" profiled
	lacks err 'add --known'
	rm "$known"
	jq -r '.cause.id // empty | . + " surveyed"' out >"$known"
	expect 1 copy/bin/unwindfuzz sweep --only swept -o found -- "$SWEPT" profiled
	has err "Debian's packages: [1-9] of the findings.* add --known $known\$"
	expect 0 copy/bin/unwindfuzz sweep --only swept -o found --known "$known" -- "$SWEPT" profiled
	lacks err 'add --known'
}
