# shellcheck shell=bash
# shellcheck source=tests/campaigns.sh
. "$ROOT/tests/campaigns.sh"

# campaign STATUS [OPTION...]
campaign() {
	expect "$1" unwindfuzz fuzz -t ./target.so --seed 1 -o found --json "${@:2}"
}

test_a_promoted_case_fails_until_the_fix_and_passes_after_it() {
	sample_case
	build_mendable -DCFI
	expect 0 unwindfuzz edit sample.uwf --set r11=5 --set r9=77 -o bad.uwf
	expect 0 unwindfuzz promote -t ./target.so bad.uwf --json
	holds 'length == 1 and (.[0] | .new and .bytes < 65536 and (.file | test("^regressions/mendable-crash-look_up-[0-9a-f]{8}.uwf$")))'
	file=$(jq -r .file out)
	expect 0 unwindfuzz promote -t ./target.so bad.uwf --json
	holds ".[0] | .file == \"$file\" and (.new | not)"
	expect 0 unwindfuzz minimize -t ./target.so bad.uwf -o small.uwf
	expect 1 unwindfuzz replay -t ./target.so regressions
	has out "file: $file"

	build_mendable -DCFI -DMENDED
	expect 0 unwindfuzz replay -t ./target.so regressions --json
	holds 'map(.verdict) == ["ok"]'
	refuses 'nothing was tested' unwindfuzz replay -t ./target.so small.uwf
	has err 'small.uwf tests nothing'
	refuses 'promoting bad.uwf: it does not fail' unwindfuzz promote -t ./target.so bad.uwf
	refuses 'never overwritten' unwindfuzz promote -t ./target.so bad.uwf -o ./bad.uwf
	refuses 'go together' unwindfuzz promote -t ./target.so bad.uwf --known known.txt
	equal "$(count_findings regressions)" 1
}

test_known_findings_let_only_what_is_new_fail() {
	sample_case
	build_mendable
	campaign 1 sample.uwf --runs 2000
	signature=$(jq -r '.signature // empty' out)
	printf '# ours\r\nlibdw:loop  of another target' >known.txt
	for _ in 1 2; do
		expect 0 unwindfuzz promote -t ./target.so found -o regressions/deep --known known.txt --reason 'see #12'
	done
	equal "$(tail -n +3 known.txt)" "$signature  see #12"$'\r'
	expect 0 unwindfuzz replay -t ./target.so regressions --known known.txt --json
	holds 'map(.known) == ["see #12"]'
	lacks err 'no longer fails'
	campaign 0 sample.uwf --runs 2000 --known known.txt
	holds '.[0].known == "see #12" and (.[1] | .findings == 1 and .new == 0 and .stale == [])'

	build_mendable -DMOVED
	expect 1 unwindfuzz replay -t ./target.so regressions --known known.txt
	has err 'known.txt:3: mendable:crash:look_up.* no longer fails, even on its saved case'
	campaign 1 sample.uwf --runs 2000 --known known.txt
	holds ".[1] | .new == 1 and .stale == [\"$signature\"]"
	echo 'mendable:crash:look_up*  wherever it is' >>known.txt
	expect 0 unwindfuzz replay -t ./target.so regressions --known known.txt

	build_mendable -DMENDED
	expect 0 unwindfuzz replay -t ./target.so regressions --known known.txt
	equal "$(grep -c '^known.txt:.*no longer fails' err)" 2
	echo 'mendable:hang' >>known.txt
	refuses 'known.txt:5: mendable:hang has no reason' unwindfuzz replay -t ./target.so regressions --known known.txt
	refuses 'cannot open nowhere' unwindfuzz fuzz -t ./target.so sample.uwf -o found --known nowhere
}

test_a_run_that_tests_nothing_is_never_green() {
	sample_case
	mkdir empty
	echo '*:* anything' >known.txt
	refuses 'no .uwf files in empty' unwindfuzz replay empty --known known.txt
	refuses 'no .uwf files in empty' unwindfuzz fuzz -t libgcc empty -o found
	refuses 'no .uwf files in empty' unwindfuzz promote empty
	refuses 'no cases in empty' unwindfuzz replay -t libgcc -c empty
	build_mendable -DCFI
	expect 0 unwindfuzz edit sample.uwf --set r11=5 -o bad.uwf
	expect 0 unwindfuzz minimize -t ./target.so bad.uwf -o small.uwf
	refuses 'every run was incomplete' unwindfuzz replay -t libgcc small.uwf --known known.txt
	refuses 'every run was incomplete' unwindfuzz fuzz -t libgcc small.uwf --runs 1 -o found --known known.txt
	mkdir regressions
	cp sample.uwf regressions
	head -c 100 sample.uwf >regressions/cut.uwf
	refuses 'cut.uwf' unwindfuzz replay -t libgcc regressions --known known.txt
	refuses 'cut.uwf' unwindfuzz verify regressions --json
	holds '.[-1] | .files == 1 and .damaged == 1'
}

test_a_campaign_resumes_through_changes_to_the_target_and_the_corpus() {
	sample_case
	build_mendable
	campaign 1 sample.uwf --runs 5000
	first=$(jq -r '.file // empty' out)
	cp "$first" found/mine.uwf
	echo 'cut off' >found/.campaign/queue/0123456789012345678901234567890123456789
	head -c 100 "$first" >found/hang-0123456789ab-0123456789ab.uwf

	# Enough runs for the queue, and too few to get as far anew.
	runs=$(($(find found/.campaign/queue -type f | wc -l) + 2))
	fresh=$(unwindfuzz fuzz -t ./target.so sample.uwf --runs "$runs" --seed 1 -o fresh --json | jq '.coverage // empty') || true
	campaign 1 sample.uwf --runs "$runs"
	holds ".[0].file == \"$first\" and .[1].coverage > $fresh"
	has err 'resumed found with 1 finding and [0-9]+ inputs'
	has err 'warning: found/hang-.*cut off.*moved to'
	[ ! -e found/.campaign/queue/0123456789012345678901234567890123456789 ]

	expect 0 unwindfuzz record -- "$PROGRAMS/witness" once
	campaign 1 --runs 1
	has err 'inputs are of cases that this campaign does not have'
	expect 0 unwindfuzz fuzz -t "$PLUGINS/checked_walker.so" --runs 500 -o found
	[ -e "$first" ]

	build_mendable -DMENDED
	campaign 0 --runs 1000
	has err "$first no longer fails"
	equal "$(ls found)" mine.uwf

	build_mendable
	campaign 1 --runs 1
	has err 'was mended, and fails again'
	build_mendable -DMOVED
	campaign 1 --runs 1
	has err 'and now fails as mendable:crash:look_up_anew'
	equal "$(count_findings found)" 2
	equal "$(count_findings found/.campaign/mended)" 0
}

test_jobs_share_the_runs_and_report_each_cause_once() {
	sample_case
	expect 1 unwindfuzz fuzz -t libgcc sample.uwf -j 3 --runs 10000 --seed 1 -o found --json
	holds '.[-1] | .execs == 10000 and (.verdicts | add) == 10000 and .mean_frames > 1 and .coverage > 0'
	holds '.[-1].findings == length - 1 and (.[:-1] | length == (map(.cause.id) | unique | length))'
	equal "$(jq -r '.file // empty' out | sort)" "$(ls found/*.uwf)"
	equal "$(grep -a '^INFO: Seed' found/.campaign/libfuzzer.log | sort -u | wc -l)" 3
	expect 0 unwindfuzz fuzz -t libgcc sample.uwf -j 8 --runs 1 -o one --json
	holds '.[0].execs == 1'
}

test_signals_end_every_job_cleanly() {
	sample_case
	build_mendable
	for way in 'INT 1' 'TERM 2'; do
		rm -rf out found
		env --default-signal=INT unwindfuzz fuzz -t ./target.so sample.uwf -j "${way#* }" --time 200 -o found --json >out 2>err &
		await runs_fuzzers $! "${way#* }"
		await test -s out
		family=$(descendants $! | paste -sd,)
		# Twice, as timeout(1) does.
		kill "-${way% *}" $!
		env kill "-${way% *}" $! || true
		status=0
		wait $! || status=$?
		equal "$status" 1
		holds '.[-1] | .interrupted and .seconds < 100 and .findings == 1'
		is_gone "$family"
	done

	unwindfuzz fuzz -t ./target.so sample.uwf -j 2 --time 200 -o found >out 2>err &
	await runs_fuzzers $! 2
	family=$(descendants $! | paste -sd,)
	kill -KILL "$(pgrep -P $! -x unwindfuzz | head -n 1)"
	wait $! || status=$?
	equal "$status" 2
	has err 'job [12] was killed by SIGKILL'
	await is_gone "$family"
}

test_shards_merge_by_directory_union() {
	sample_case
	mkdir union
	# In the second round, each shard starts from the union of the first.
	for round in 1 2; do
		for shard in 1 2; do
			cp -r union "$round-$shard"
			expect 1 unwindfuzz fuzz -t libgcc sample.uwf --shard "$shard/2" --runs 4000 --seed "$round" -o "$round-$shard" --json
			jq -r '.cause.id // empty' out >>causes
			equal "$(count_findings "$round-$shard")" "$(jq '.findings // empty' out)"
		done
		diff -rq "$round-1" "$round-2" >differences || true
		has differences "^Only in $round-2/.campaign/queue"
		lacks differences '^Files'
		cp -r "$round-1/." "$round-2/." union
	done
	expect 0 unwindfuzz merge 1-1 1-2 2-1 2-2 -o merged --json
	holds ".[0].findings == $(sort -u causes | wc -l)"
	same_tree merged/.campaign union/.campaign
	for folder in union merged; do
		expect 1 unwindfuzz fuzz -t libgcc sample.uwf --runs 1 -o "$folder" --json
		equal "$(jq -r '.cause.id // empty' out | sort)" "$(sort -u causes)"
		equal "$(count_findings "$folder")" "$(sort -u causes | wc -l)"
	done

	expect 1 unwindfuzz fuzz -t libgcc sample.uwf --shard 0/2 --runs 4000 --seed 1 -o again
	same_tree again 1-2 -x '*.log' -x history
	refuses 'sample-corpus is not a campaign' unwindfuzz merge sample-corpus -o merged
	for shard in 3/2 1/0 1 1/2/3 a/b; do
		refuses 'needs I/N' unwindfuzz fuzz -t libgcc sample.uwf --shard "$shard" -o bad
	done
}
