# shellcheck shell=bash
# shellcheck disable=SC2016 # jq's variables

MISWRITTEN=$PROGRAMS/miswritten
MISTAKEN=$PLUGINS/mistaken.so
WRONG_TABLES='["late_directive", "lost_frame_pointer", "return_in_register", "second_exit", "stack_probe",
	"stale_frame_pointer", "undeclared_alignment", "undeclared_pop", "undeclared_push", "undeclared_room",
	"wrong_at_call", "wrong_size", "wrong_slot"]'

# step FUNCTION [PROGRAM]: into the corpus of the function's name.
step() {
	expect 0 unwindfuzz record --step "$1" -c "$1" -- "${2:-$MISWRITTEN}"
}

# case_at CORPUS FUNCTION: writes FUNCTION.uwf, a case at its first instruction.
case_at() {
	local id
	id=$(unwindfuzz ls -c "$1" --json | jq -rs --arg page_offset "$(nm "$MISWRITTEN" | awk -v name="$2" '$3 == name { print substr($1, 14) }')" \
		'map(select(.regs.pc | endswith($page_offset)))[0].id')
	expect 0 unwindfuzz export -c "$1" "$id" -o "$2.uwf"
}

# has_one_cause BLAME REGEX: all failures in `out` have the same, and its sentence matches.
has_one_cause() {
	holds 'map(.cause // empty) | (map(.id) | unique | length) == 1 and all(.blame == $blame and (.text | test($words)))' \
		--arg blame "$1" --arg words "$2"
}

# list_ids CORPUS
list_ids() {
	expect 1 unwindfuzz replay -t libgcc -c "$1" --json
	jq -r '.cause.id // empty' out | sort -u
}

test_each_fault_in_tables_is_one_cause() {
	step faulty
	expect 1 unwindfuzz replay -t libgcc -c faulty --json
	holds "map(.cause // empty) | unique_by(.id) | all(.blame == \"tables\") and (map(.symbol) | sort) == $WRONG_TABLES"
	holds 'map(.cause // empty | select(.symbol == "stack_probe").text) | any(test("moves sp by -4096 bytes, perhaps many times"))'
	mv out libgcc.json
	expect 1 unwindfuzz replay -t tables -c faulty --json
	holds '(map(.cause // empty) | unique_by(.id) | group_by(.blame)) as [$missing, $wrong] |
		($missing | map([.blame, .symbol])) == [["no-tables", "no_tables"]] and
		($wrong | length >= 12 and map(.id) - ($libgcc | map(.cause.id)) == [])' --slurpfile libgcc libgcc.json
}

test_each_mistake_of_an_unwinder_is_one_cause() {
	step sound
	expect 0 unwindfuzz replay -t libgcc -t tables -c sound
	while read -r name words; do
		expect 1 unwindfuzz replay -t "$MISTAKEN:$name" --allow pthread_once,_dl_find_object,dl_iterate_phdr -c sound --json
		has_one_cause unwinder "$words"
	done <<-EOF
		looks_before_pc at pc-1
		trusts_rbp follows a frame pointer that is not one
		adjusts_callers reports a false frame at a frame whose CFA rests on sp
		stops_at_once stops short
		never_advances reports one frame without end
		has_null_cache crashes .* where the unwind tables are right
		allocates it called malloc
		steps_in_context changes the interrupted code.s registers
	EOF
	expect 1 unwindfuzz replay -t llvm-libunwind --allow getenv -c sound --json
	has_one_cause unwinder 'at pc-1'
}

test_the_faults_of_two_public_reports_get_their_causes() {
	local folder=$ROOT/../shared/faults/programs
	[ -d "$folder" ] || skip_without shared "faults/programs"
	cc -O2 "$folder/stack-probe.c" -o probe
	expect 0 unwindfuzz record --step work -c probed -- ./probe
	expect 1 unwindfuzz replay -t libgcc -c probed --json
	has_one_cause tables '^`big` .* they put the CFA at sp.8 where'
	holds 'any(.cause.text // "" | test("moves sp by -4096 bytes, perhaps many times"))'
	cc -O2 "$folder/first-instruction.c" -o first
	expect 0 unwindfuzz record --step work -c entered -- ./first
	expect 1 unwindfuzz replay -t llvm-libunwind --allow getenv -c entered --json
	has_one_cause unwinder 'at pc-1'
}

test_an_unwinder_that_fails_anyway_does_not_accuse_the_tables() {
	step faulty
	for name in has_null_cache allocates; do
		expect 1 unwindfuzz replay -t "$MISTAKEN:$name" -c faulty --json
		holds 'all(.cause.blame | IN("unwinder", "unknown"))'
	done
}

test_each_kind_of_edit_is_one_cause() {
	step sound
	case_at sound leaf
	while read -r target first second words; do
		expect 0 unwindfuzz edit leaf.uwf --set "$first" -o first.uwf
		# The edit of r11 has no part in the failure.
		expect 0 unwindfuzz edit leaf.uwf --set "$second" --set r11=1 -o second.uwf
		expect 1 unwindfuzz replay -t "$target" first.uwf second.uwf --json
		holds 'length == 2 and all(.cause)'
		has_one_cause edit "$words"
	done <<-EOF
		libgcc pc=0x423 pc=0x9000 an edited pc
		libgcc [sp]=0x423 [sp+32]=0x9000 an edited word of the stack
		$MISTAKEN:never_ends r12=0x1001 r12=0x1001 an edited register
		$PLUGINS/oracles.so:reads_siginfo siginfo_argument=0 siginfo_argument=0x423 a spoilt argument
		$MISTAKEN:has_big_buffer stack_room=0x4000 stack_room=0x4010 its stack has room
	EOF
}

test_loops_and_hangs_are_told_apart() {
	sample_case
	for way in 0 1 2 3 4; do
		expect 0 unwindfuzz edit sample.uwf --set "r12=0x100$way" -o "way-$way.uwf"
	done
	expect 1 unwindfuzz replay -t "$MISTAKEN:never_ends" --timeout 0.2 way-?.uwf --json
	holds '(map(.signature) | unique | length) == 2 and (map(.cause.id) | unique | length) == 5'
	holds 'map(.cause.text | sub(".*, and "; "")) | sort == ["goes round a cycle of frames without end", "hangs",
		"hangs in the middle of its walk", "reports frames without end", "reports one frame without end"]'
}

test_ids_depend_on_no_run_address_corpus_or_debug_file() {
	step faulty
	list_ids faulty >wanted
	equal "$(wc -l <wanted)" 13
	mkdir fixed bare
	cc -no-pie "$ROOT/tests/programs/causes/miswritten.S" -o fixed/miswritten
	expect 0 unwindfuzz record --step main -c other -- fixed/miswritten
	list_ids other | same wanted -

	strip -K faulty "$MISWRITTEN" -o bare/miswritten
	expect 0 unwindfuzz record --step faulty -c stripped -- bare/miswritten
	list_ids stripped >wanted
	holds 'map(.cause // empty) | all(.symbol == null and .source == null)'
	folder=server/buildid/$(readelf -n "$MISWRITTEN" | sed -n "s/.*Build ID: //p")
	mkdir -p "$folder"
	objcopy --only-keep-debug "$MISWRITTEN" "$folder/debuginfo"
	DEBUGINFOD_URLS=file://$PWD/server DEBUGINFOD_CACHE_PATH=$PWD/cache list_ids stripped | same wanted -
	holds 'map(.cause // empty) | all(.source | test("miswritten.S:"))'
}

test_a_campaign_keeps_one_ranked_finding_for_each_cause() {
	step faulty
	for jobs in 1 2; do
		expect 1 unwindfuzz fuzz -t libgcc -c faulty -j "$jobs" --runs 6000 --seed 1 -o "found-$jobs" --json
		holds '.[-1].findings == length - 1 and (.[:-1] | length == (map(.cause.id) | unique | length))'
		holds ".[:-1] | map(select(.cause.blame != \"edit\")) |
			all(.grade == \"recorded\" and .rank == 0 and (.also_unedited | not)) and (map(.cause.symbol) | sort) == $WRONG_TABLES"
		holds '(.[] | select(.cause.symbol == "undeclared_push").signature) as $same |
			any(.signature == $same and .also_unedited and (.cause.text | test("an edited pc")))'
		holds '.[-1].ranked as $ranked | ($ranked | map(.rank) | . == sort) and ($ranked | map(.cause) | sort) == (.[:-1] | map(.cause.id) | sort)'
		equal "$(jq -r '.file // empty' out | sort)" "$(ls "found-$jobs"/*.uwf)"
		jq -r '.cause.id // empty' out >>ids
	done
	expect 0 unwindfuzz merge found-1 found-2 -o all --json
	holds ".[0].findings == $(sort -u ids | wc -l)"
	expect 1 unwindfuzz fuzz -t libgcc -c faulty --runs 1 -o all
	has out '^  its signature was also reached unedited'
	equal "$(grep -cE '^ *[0-9]+\. all/' err)" "$(sort -u ids | wc -l)"
	grep -m 13 -E '^ *[0-9]+\. all/' err >first
	lacks first 'trusts'

	expect 0 unwindfuzz promote "$(grep -m 1 '`undeclared_push`' err | awk '{ print $2 }')" \
		"$(grep -m 1 '`late_directive`' first | awk '{ print $2 }')" --json
	expect 0 unwindfuzz export regressions -o best.uwf
	has err 'the best ranked of 2 findings'
	refuses 'and one is needed' unwindfuzz export all -o best.uwf
	expect 1 unwindfuzz replay regressions --json
	holds '(map(.signature) | unique | length) == 1 and (map(.cause.symbol) | sort) == ["late_directive", "undeclared_push"]'
}

test_a_finding_loses_the_edits_that_its_cause_does_not_need() {
	step faulty
	expect 1 unwindfuzz replay -t libgcc -c faulty --json
	expect 0 unwindfuzz edit -c faulty "$(jq -rs 'map(select(.cause.symbol == "undeclared_push"))[0].id' out)" --set r11=1 -o idle.uwf
	expect 1 unwindfuzz fuzz -t libgcc idle.uwf --runs 1 -o found --json
	holds '.[0] | .grade == "recorded" and .cause.symbol == "undeclared_push"'
}

test_a_known_signature_is_not_stale_when_its_cause_is_kept_with_another() {
	step faulty
	expect 1 unwindfuzz replay -t libgcc -c faulty --json
	holds 'map(select(.cause)) | group_by(.cause.id) | any(map(.signature) | unique | length > 1)'
	jq -r 'select(.signature) | "\(.signature) planted"' out | sort -u >known
	expect 0 unwindfuzz fuzz -t libgcc -c faulty --runs "$(wc -l <out)" --known known -o found --json
	holds '.[-1] | .findings == 13 and .stale == []'
}

test_real_faults_in_libc_are_not_hidden_by_a_junk_pc() {
	cat >format.c <<-'EOF'
		#include <stdio.h>
		char text[512];
		void format(double number) { snprintf(text, sizeof(text), "%f", number); }
		int main(void) { format(1e300); }
	EOF
	cc -Wl,-z,now format.c -o program
	expect 0 unwindfuzz record --step format --per-pc 1 -- ./program
	# A later glibc may have mended them.
	unwindfuzz replay -t libgcc --json >replayed.json || equal $? 1
	expect 1 unwindfuzz fuzz -t libgcc --runs 10000 --seed 1 -o found --json
	holds '(map(select(.rank == 0).cause.id) | sort) == ($all | map(.cause.id // empty) | unique) and
		any(.cause.text // "" | test("an edited pc"))' --slurpfile all replayed.json
}
