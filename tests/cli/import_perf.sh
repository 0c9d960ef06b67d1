# shellcheck shell=bash disable=SC2016 # jq, gdb and perl have variables of their own
# shellcheck source=tests/sources.sh
. "$ROOT/tests/sources.sh"
export DEBUGINFOD_URLS='' HOME=$PWD

# Two processes, one of which loads two libraries in turn.
profile_workload() {
	profile "$@" -F 499 -- sh -c "$PROGRAMS/busy 100 3 & $PROGRAMS/busy 100 5 libm.so.6 sin libm.so.6 cos; wait"
}

# Every sample has the thread and registers that perf prints.
samples_match_perf_script() {
	perf script -i "$1" -G -F tid,uregs | awk '{
		for (i = 3; i <= NF; i++) { split($i, pair, ":"); reg[pair[1]] = pair[2] }
		print $1, reg["IP"], reg["SP"], reg["BP"], reg["AX"], reg["BX"], reg["DI"], reg["R8"], reg["R15"] }' | sort >expected
	[ "$(wc -l <expected)" -ge 20 ] || fail "too few samples"
	unwindfuzz ls --json | jq -r '.regs as $r | .origins[]
		| "\(.tid) \($r.pc) \($r.sp) \($r.fp) \($r.rax) \($r.rbx) \($r.rdi) \($r.r8) \($r.r15)"' | sort | same expected -
}

test_samples_and_frames_equal_perf_script() {
	profile_workload data
	expect 0 unwindfuzz import data
	samples_match_perf_script data
	# perf prints the place of the call and not the return address: by its version, as an offset or an address.
	perf script -i data --no-inline -F ip,dso | awk -v RS= '{
		line = ""
		for (i = 1; i < NF; i += 2) if ($i !~ /^ffffffff/) { name = $(i + 1); gsub(/.*\/|[()]/, "", name); line = line " " name "+" $i }
		print line }' >by-perf
	place=$(grep -qE 'libc.so.6\+[0-9a-f]{9}' by-perf && echo pc || echo offset)
	unwindfuzz ls --json >listing
	for target in libgcc libdw; do
		expect 0 unwindfuzz replay -t "$target" --json
		holds 'all(.verdict == "ok" or .verdict == "incomplete") and (map(select(.verdict == "ok")) | length) > length / 2'
		jq -rn --arg place "$place" --slurpfile listing listing --slurpfile results out '($results | INDEX(.id)) as $by_id
			| $listing[] | $by_id[.id] as $result | select($result.verdict == "ok" and $result.frames[-1].module == "busy")
			| .origins[] | "\(.event) " + ($result.frames | map("\(.module) \(.[$place])") | join(" "))' |
			perl -lane 'print $F[0], map { sprintf " %s+%x", $F[2 * $_ - 1], hex($F[2 * $_]) - ($_ > 1) } 1 .. $#F / 2' >replayed
		has replayed 'libm.so'
		# perf's own unwinder gives up early at times, so its frames need only begin ours.
		awk 'NR == FNR { perf[NR] = NR $0; next } index($0, perf[$1]) != 1 { print; print perf[$1]; wrong = 1 }
			{ deep += split(perf[$1], frames) > 5 } END { exit wrong || deep < FNR / 2 }' by-perf replayed
	done
}

test_compressed_piped_and_mixed_profiles() {
	profile_workload compressed -z
	profile_workload mixed -e task-clock:u --sample-cpu
	profile - -F 499 -- "$PROGRAMS/busy" 200 3
	mv printed piped
	for file in compressed mixed piped; do
		rm -rf corpus
		expect 0 unwindfuzz import "$file"
		lacks err 'cannot find'
		samples_match_perf_script "$file"
		expect 0 unwindfuzz replay -t libgcc --json
		holds 'all(.verdict == "ok" or .verdict == "incomplete") and any(.frames[-1].symbol == "_start")'
	done
}

test_a_sample_has_the_mappings_of_its_time() {
	for name in first second; do
		echo "double $name(double x) { for (volatile int i = 0; i < 50; i++); return x; }" | cc -O2 -shared -fPIC -xc - -o "$name.so"
	done
	profile data -F 499 -- "$PROGRAMS/busy" 100 1 ./first.so first ./second.so second
	expect 0 unwindfuzz import data
	expect 0 unwindfuzz replay -t libdw --json
	holds 'map(.frames[0] | select(.symbol == "first" or .symbol == "second"))
		| map(.module) as $order | $order == ($order | sort) and ($order | unique) == ["first.so", "second.so"]
		and (group_by(.pc) | any(map(.module) | unique | length == 2))'
}

test_a_cut_stack_is_uncaptured() {
	profile data -F 499 -- "$PROGRAMS/busy" 100 100
	expect 0 unwindfuzz import data
	for target in libgcc libdw; do
		replay_all -t "$target"
		holds 'map(select(.frames[2].symbol == "spin")) | length > 5 and all(.verdict == "incomplete" and (.frames | length) > 20)'
	done
}

test_the_environment_is_left_out() {
	# The kernel leaves up to 8 KiB of random room below the strings, so several processes run.
	profile data -F 999 -- env -i PASSWORD=planted-secret sh -c "for i in 1 2 3 4 5 6 7 8; do $PROGRAMS/busy 10 0; done"
	[ "$(grep -ao planted-secret data | wc -l)" -ge 5 ] || fail "no dump reaches the environment"
	expect 0 unwindfuzz import data
	unpacked corpus
	has content '\[stack\]'
	lacks content planted-secret
}

test_a_rebuilt_program_is_named_and_never_used() {
	cp "$PROGRAMS/busy" program
	profile with-ids -F 499 -- ./program 100 2
	profile without-ids -z -F 499 -- ./program 100 2
	mkdir -p "root$PWD" && mv program "root$PWD/"
	cc -O0 "$ROOT/tests/programs/busy.c" -o program
	# perf has kept a copy.
	expect 0 unwindfuzz import with-ids -c by-cache
	rm -rf .debug
	for file in with-ids without-ids; do
		expect 0 unwindfuzz import "$file" -c "$file.wrong"
		has err '/program is the wrong binary'
		replay_all -c "$file.wrong" -t libdw
		holds 'map(select(.frames | all(.module // "" | startswith("ld-") | not))) | length > 5 and all(.verdict == "incomplete")'
		expect 0 unwindfuzz import "$file" -c "$file.right" --sysroot root
		expect 0 unwindfuzz replay -c "$file.right" -t libdw --json
		holds 'any(.verdict == "ok" and .frames[-1].symbol == "_start")'
	done
	same_tree by-cache with-ids.right
}

test_cut_off_and_damaged_profiles() {
	profile data -F 499 -- "$PROGRAMS/busy" 200 2
	expect 0 unwindfuzz import data -c whole
	head -c "$(($(stat -c %s data) / 2))" data >short
	refuses 'cut off after [0-9]+ samples' unwindfuzz import short
	# Samples may get other numbers, since the cut can take earlier ones from another CPU.
	unwindfuzz ls -c whole --json | jq -c .regs | sort -u >all
	unwindfuzz ls --json | jq -c .regs | sort -u >kept
	[ "$(wc -l <kept)" -ge 10 ] || fail "too few samples were kept"
	comm -13 all kept | is_empty
	# A perf that is killed leaves the size of the data at 0.
	perl -0777 -pe 'substr($_, 48, 8) = "\0" x 8' short >killed
	refuses 'still recording, or was killed' unwindfuzz import killed
	head -c 50 data >short
	refuses 'header is cut off' unwindfuzz import short
	survives_damage data 9000
	perf record -q -e cpu-clock:u -o flat -- "$PROGRAMS/busy" 50 0
	refuses 'no sample has the registers' unwindfuzz import flat
	has err 'call-graph dwarf'
}
