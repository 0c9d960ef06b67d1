# shellcheck shell=bash
# shellcheck source=tests/aarch64.sh
. "$ROOT/tests/aarch64.sh"

# campaign_rate CORPUS TARGET RUNS: cases a second, with the time that it takes to confirm findings.
campaign_rate() {
	unwindfuzz fuzz -c "$1" -t "$2" --runs "$3" --seed 1 -o "$1-$2" --json 2>/dev/null |
		jq -rs '.[-1] | .execs / .seconds | round' || true
}

bench_aarch64() {
	aarch64_corpus arm 100
	profiler_corpus own 100
	sed -E 's/ROUNDS = [0-9]+/ROUNDS = 20000/' "$ROOT/tests/bench/signal_loop.c" | aarch64-linux-gnu-gcc -O2 -x c - -o signal_loop
	row "fuzzing aarch64 libgcc under qemu, cases a second" "$(campaign_rate arm libgcc 80000)" \
		"libgcc alone in a signal loop there" "$(emulate ./signal_loop)"
	row "fuzzing libdw on aarch64 cases, cases a second" "$(campaign_rate arm libdw 400000)" \
		"on x86-64 cases" "$(campaign_rate own libdw 400000)"
	row "fuzzing frame-pointer on aarch64 cases, cases a second" "$(campaign_rate arm frame-pointer 400000)" \
		"on x86-64 cases" "$(campaign_rate own frame-pointer 400000)"
}
