# shellcheck shell=bash
# What the tests and benchmarks of cores and profiles share.

# dump_core FILE COMMAND...: the core of a command that dies. Where the system sends the kernel's
# cores to some other place, gdb writes it.
dump_core() {
	if [[ $(</proc/sys/kernel/core_pattern) =~ ^core[^/]*$ && $(ulimit -Hc) = unlimited ]]; then
		mkdir dumped
		(cd dumped && ulimit -c unlimited && { "${@:2}" || true; }) >/dev/null 2>&1
		mv dumped/core* "$1"
		rm -r dumped
	else
		DEBUGINFOD_URLS='' gdb -nx -batch -ex 'handle SIGSEGV SIGUSR1 SIGUSR2 nostop' -ex run -ex "gcore $1" --args "${@:2}" >/dev/null 2>&1
	fi
}

# profile FILE [PERF_OPTION...] -- COMMAND...: perf's cache of binaries goes in the current folder.
profile() {
	need_paranoia_at_most 2
	HOME=$PWD DEBUGINFOD_URLS='' perf record -q -e cpu-clock:u --user-callchains --call-graph dwarf -o "$@" >printed
}

# show_all CORPUS: leaves the details of every case in `out`.
show_all() {
	local ids
	mapfile -t ids < <(unwindfuzz ls -c "$1" --json | jq -r .id)
	expect 0 unwindfuzz show -c "$1" --json "${ids[@]}"
}

# replay_all OPTION...: leaves the results in `out`. The status is 2 if every run is incomplete.
replay_all() {
	unwindfuzz replay --json "$@" >out 2>err || has err 'every run was incomplete'
}

# unpacked CORPUS: leaves all that its files hold in `content`.
unpacked() {
	cat "$1"/*/* | zstd -qdc >content
}

# survives_damage FILE SIZE: import ends in good order, whichever of its first SIZE bytes are wrong.
survives_damage() {
	local seed status
	for seed in {1..12}; do
		perl -0777 -pe "srand $seed; for my \$i (1 .. 24) { substr(\$_, 8 + rand(16 + rand($2)), 1) = chr rand 256 }" "$1" >garbled
		status=0
		unwindfuzz import garbled -c garbled-corpus >out 2>err || status=$?
		[[ $status = [02] ]] || fail "$(cat err)"$'\n'"status $status with seed $seed"
	done
	[ ! -e garbled-corpus/packs ] || expect 0 unwindfuzz ls -c garbled-corpus
}
