# shellcheck shell=bash

# A campaign on each core. libdw's allocates in every case, and with --corrupt abandons some.
bench_campaign_memory() {
	profiler_corpus corpus 100
	local start=$SECONDS minute pids=() i options=('libgcc' 'libdw --corrupt')
	for i in 0 1; do
		# shellcheck disable=SC2086 # several words
		unwindfuzz fuzz -t ${options[i]} --time 1205 --seed 1 -o "found-$i" --json >"out-$i" 2>"err-$i" &
		pids+=($!)
	done
	for minute in 5 10 15 20; do
		local peaks=(0 0) now
		while ((SECONDS - start < minute * 60)); do
			for i in 0 1; do
				now=$(resident_mb "${pids[i]}")
				peaks[i]=$((now > peaks[i] ? now : peaks[i]))
			done
			sleep 1
		done
		for i in 0 1; do
			row "fuzzing ${options[i]}, peak MB in minutes $((minute - 5)) to $minute" "${peaks[i]}"
		done
	done
	for i in 0 1; do
		wait "${pids[i]}" || [ $? = 1 ]
		row "fuzzing ${options[i]}, cases in all" "$(jq -s '.[-1].execs' "out-$i")"
	done
}
