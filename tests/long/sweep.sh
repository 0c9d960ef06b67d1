# shellcheck shell=bash
# Sweeps of real programs.
# shellcheck source=tests/sweeps.sh
. "$ROOT/tests/sweeps.sh"

make_inputs() {
	seq 200000 | awk '{ print $1 * 7919 % 100003, "line", $1 }' >text
	head -c 20000 text >short
	export HOME=$PWD GNUPGHOME=$PWD/gnupg GOCACHE=$PWD/go-cache GOFLAGS=-buildvcs=false
	mkdir -m 700 gnupg
}

# Hand-written code in these has faults of its own, in some versions.
HAND_WRITTEN='^(__mpn_|swapcontext|setcontext|__start_context|_*longjmp|_+longjmp_chk|_Unwind_|__clone|clone|_dl_runtime_resolve|_dl_tlsdesc|__vfork|vfork)'

# accuses_no_compiled_code COMMAND...: no table of a compiler's is called wrong.
accuses_no_compiled_code() {
	is_unchanged "$@"
	# shellcheck disable=SC2016 # jq's variables
	holds '.[-1] | .instructions > 10000 and .unconfirmed == 0 and .unchecked < .instructions / 100'
	jq -r --arg hand "$HAND_WRITTEN" '.cause // empty | select(.blame != "no-tables" and (.symbol // "" | test($hand) | not)) | "\(.module) \(.text)"' out | is_empty
}

test_compiled_code_is_not_accused() {
	rustc -O "$ROOT/tests/programs/sweep/words.rs"
	make_inputs
	accuses_no_compiled_code /usr/bin/python3 "$ROOT/tests/programs/sweep/workload.py" 1
	accuses_no_compiled_code gpg --batch --quiet --print-md SHA512 text
	accuses_no_compiled_code zstd -qc -19 short
	accuses_no_compiled_code "$PROGRAMS/thrower"
	accuses_no_compiled_code ./words
}

test_real_programs_give_the_same_output() {
	make_inputs
	xz -k text
	local line
	while read -r line; do
		echo "$line"
		eval "is_unchanged $line" </dev/null
	done <<-'EOF'
		gzip -nc text
		bzip2 -c short
		xz -dc text.xz
		openssl dgst -sha256 text
		openssl enc -chacha20 -K "$(printf %064d 1)" -iv "$(printf %032d 2)" -in short -a
		sha1sum text
		factor 7000000000000000000000000000000000000000000000000
		grep -Pc '^(\d)\1+ line' text
		awk '{ sum += $1 } END { printf "%f\n", sum * 1e200 }' text
		sed -E 's/([0-9]+) line/<\1>/' short
		tar -c --mtime=@0 short
		jq -Rsc 'split("\n") | map(length) | add' short
		sqlite3 :memory: 'with recursive n(i) as (select 1 union all select i + 1 from n limit 9999) select sum(i), max(hex(i)) from n'
		git hash-object text
		perl -e 'eval { die "x\n" }; print $@, map({ $_ ** 20 } 1 .. 9), `echo child`'
		ruby -e 'f = Fiber.new { Fiber.yield 3 ** 200 }; puts f.resume; begin raise "x"; rescue => e; puts e; end'
		bash -c 'f() { return 3; }; trap "echo caught" USR1; kill -USR1 $$; echo "$(seq 3 | tac)"; f'
		node -e 'let s = 0; for (let i = 0; i < 1e7; i++) s += i % 7; console.log(s, /(a+)b/.exec("aab")[1])'
		java --version
		go env GOOS
		gdb -nx -batch -ex 'print 6 * 7' -ex 'print nothing'
		/sbin/ldconfig -p
	EOF
}

# fifty_times COMMAND...
fifty_times() {
	for _ in {1..50}; do
		is_unchanged "$@"
	done
}

test_threaded_programs_give_the_same_output_every_time() {
	make_inputs
	fifty_times "$SWEPT" threads
	fifty_times sort --parallel=4 -n text
}

test_threaded_compressors_give_the_same_output_every_time() {
	make_inputs
	fifty_times xz -T4 -0 --block-size=200000 -c text
	fifty_times zstd -qc -T4 -1 -B524288 text
}

test_faults_after_seconds_of_hot_work_are_named() {
	sweep 1 --only swept --only libswept -o found -- "${FAULTS[@]}" 1000000000
	holds 'map(.cause.symbol // empty) | contains(["in_thread", "in_child", "in_library", "rare_branch", "rare_case"])'
}

test_it_visits_what_stepping_does_in_real_programs() {
	make_inputs
	visits_what_stepping_does sed -E 's/(a|b)+/<&>/g' /etc/hostname
	head -c 500 short >tiny
	visits_what_stepping_does gzip -nc tiny
	visits_what_stepping_does perl -e 'print join ",", sort map { chr } 65 .. 90'
}
