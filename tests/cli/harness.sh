# shellcheck shell=bash
# shellcheck source=tests/harnesses.sh
. "$ROOT/tests/harnesses.sh"

test_the_clusterfuzzlite_recipe_gives_a_harness_that_runs_from_out_alone() {
	for sanitizer in -fsanitize=address ''; do
		rm -rf moved queue
		contract "$sanitizer"
		cp -r "$ROOT/examples/clusterfuzzlite" .clusterfuzzlite
		expect 0 unwindfuzz init .clusterfuzzlite
		profiler_corpus .clusterfuzzlite/corpus 5
		expect 0 .clusterfuzzlite/build.sh
		rm -r .clusterfuzzlite work
		mv fuzzers moved
		equal "$(find moved -type f -perm /111)" moved/unwind_fuzzer
		unzip -qd queue moved/unwind_fuzzer_seed_corpus.zip
		seed_count=$(find queue -type f | wc -l)
		equal "$seed_count" "$(unwindfuzz ls -c moved/unwind_fuzzer.unwindfuzz/corpus --json | wc -l)"
		expect 0 run_fuzzer moved/unwind_fuzzer -runs=5000 queue
		has err '^INFO: Loaded 1 modules'
		has err '^#5000.*DONE +cov: [1-9]'
		[ "$(find queue -type f | wc -l)" -gt "$seed_count" ]
	done
}

test_an_artifact_repeats_and_imports_as_a_case() {
	profiler_corpus corpus 5
	for sanitizer in -fsanitize=address ''; do
		rm -rf crash-* cases
		contract "$sanitizer"
		expect 0 unwindfuzz harness -t libgcc -o "$OUT/libgcc_fuzzer"
		# libgcc can also loop, and either may come first.
		for seed in {1..20}; do
			rm -f crash-*
			run_fuzzer fuzzers/libgcc_fuzzer -runs=100000 -seed="$seed" 2>err || true
			! grep -q '^unwindfuzz: crash in' err || break
		done
		artifact=$(echo crash-*)
		expect 1 run_fuzzer fuzzers/libgcc_fuzzer "$artifact"
		has err 'ERROR: [A-Za-z]+Sanitizer: (SEGV|BUS)'
		has err '#0 .*/libgcc_fuzzer.unwindfuzz/lib/libgcc_s.so.1\+0x'
		offset=$(sed -n 's/^ *#0 .*libgcc_s.so.1+\(0x[0-9a-f]*\).*/\1/p' err)
		expect 1 unwindfuzz replay -t libgcc "$artifact" --json
		mv out direct
		expect 0 unwindfuzz import "$artifact" -c fuzzers/libgcc_fuzzer.unwindfuzz/corpus -o cases
		expect 1 unwindfuzz replay -t libgcc -c nowhere cases --json
		holds ".[0].verdict == \"crash\" and .[0].fault.offset == \"$offset\""
		equal "$(jq .id out)" "$(jq .id direct)"
	done
	sample_case
	refuses 'holds only edits' unwindfuzz import "$artifact" -c sample-corpus
	has err 'NAME.unwindfuzz/corpus'
	head -c -1 "$artifact" >crash-cut
	refuses 'not something|no regist' unwindfuzz import crash-cut
	refuses '-o is for' unwindfuzz import "$ROOT/tests/fixtures/logs/kernel-x86_64.txt" -o elsewhere
}

test_a_harness_agrees_with_replay_on_each_kind_of_result() {
	sample_case
	mkdir seeds
	declare -A wanted
	# The last but one crashes on what was not captured, and the last one calls recorded code.
	for row in ok:0:0 crash:2:0 hang:3:0 hang:4:0 oom:6:0x7000000000 stack:9:0 loop:10:-1 incomplete:11:sp-0x800 incomplete:12:0; do
		IFS=: read -r verdict behaviour argument <<<"$row"
		seed_with "r12=$((0x1000 + behaviour))" "r13=$argument"
		wanted[$last_seed]=$verdict
	done
	expect 0 unwindfuzz harness -t "$PLUGINS/planted.so" --timeout 0.1 -o planted seeds
	unzip -q planted_seed_corpus.zip
	for seed in "${!wanted[@]}"; do
		unwindfuzz replay -t "$PLUGINS/planted.so" --timeout 0.1 -c sample-corpus "./$seed" --json >out 2>err || true
		holds ".[0].verdict == \"${wanted[$seed]}\""
		case ${wanted[$seed]} in
		ok | incomplete) expect 0 run_fuzzer ./planted "$seed" ;;
		*) expect 77 run_fuzzer ./planted "$seed" && has err "^unwindfuzz: ${wanted[$seed]} in planted.so" ;;
		esac
	done
}

test_harness_refuses_what_cannot_work() {
	sample_case
	local harness=(unwindfuzz harness -c sample-corpus -t libgcc -o)
	echo mine >taken
	refuses 'taken exists' "${harness[@]}" taken
	refuses 'cannot be the name' "${harness[@]}" 'a,b'
	refuses 'cannot be the name' "${harness[@]}" sample-corpus
	refuses 'cannot run a program' unwindfuzz harness -c sample-corpus -t 'exec:cat @@' -o fuzzer
	CXX=no-such-compiler refuses 'cannot run no-such-compiler' "${harness[@]}" fuzzer
	CXXFLAGS=-fsanitize=memory refuses 'cannot be built with' "${harness[@]}" fuzzer
	refuses "does not define 'uwf_target'" unwindfuzz harness -c sample-corpus -t "$PLUGINS/oracles.so" -o fuzzer
	equal "$(find . -name '*fuzzer*' -o -name '.harness*')$(<taken)" mine

	expect 0 "${harness[@]}" fuzzer
	truncate -s 100 fuzzer.unwindfuzz/batch
	refuses 'batch is damaged' ./fuzzer -runs=1
	rm -r fuzzer.unwindfuzz
	refuses 'cannot open .*fuzzer.unwindfuzz' ./fuzzer -runs=1
}
