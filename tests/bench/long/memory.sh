# shellcheck shell=bash

# A campaign on each core. libdw's allocates in every case, and with --corrupt abandons some.
bench_campaign_memory() {
	profiler_corpus corpus 100
	local minute pids=() i options=('libgcc' 'libdw --corrupt')
	for i in 0 1; do
		# shellcheck disable=SC2086 # several words
		unwindfuzz fuzz -t ${options[i]} --time 1205 --seed 1 -o "found-$i" --json >"out-$i" 2>"err-$i" &
		pids+=($!)
	done
	for minute in {1..20}; do
		sleep 60
		for i in 0 1; do
			[[ ! $minute =~ ^(1|2|5|10|15|20)$ ]] || row "fuzzing ${options[i]}, MB at minute $minute" "$(resident_mb "${pids[i]}")"
		done
	done
	for i in 0 1; do
		wait "${pids[i]}" || [ $? = 1 ]
		row "fuzzing ${options[i]}, cases in all" "$(jq -s '.[-1].execs' "out-$i")"
	done
}
