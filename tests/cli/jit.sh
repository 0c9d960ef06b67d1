# shellcheck shell=bash
# shellcheck disable=SC2016 # The dollars are jq's.
# shellcheck source=tests/sources.sh
. "$ROOT/tests/sources.sh"

# record_jitter MODE: leaves the notices in `notices`, and libdw's walk in `out`.
record_jitter() {
	rm -rf corpus
	expect 0 unwindfuzz record -- "$PROGRAMS/jitter" "$1"
	rm -f "/tmp/perf-$(cat out).map"
	mv err notices
	expect 0 unwindfuzz replay -t libdw --json
}

names_are() {
	holds "length == 1 and [.[0].frames[:3][].symbol] == $1"
}

# record_runtime COMMAND...: samples it, and removes the files that it left in /tmp.
record_runtime() {
	local pid
	expect 0 unwindfuzz record --hz 100 -- "$@"
	mv err notices
	unwindfuzz ls --json >listing
	for pid in $(jq .pid listing | sort -u); do
		rm -f "/tmp/perf-$pid.map" "/tmp/jit-$pid.dump"
	done
	unwindfuzz ls >table
}

test_names_and_code_come_from_any_source() {
	for mode in map memfd replaced dump; do
		record_jitter "$mode"
		names_are '["inner", "outer", "main"]'
		lacks notices 'perf-|jit-'
		expect 0 unwindfuzz show "$(jq -r .id out)" --json
		holds '.[0] | (.regs.pc[:-3] + "000") as $page | any(.memory[]; .addr == $page and .size >= 48)'
	done
}

test_names_survive_export_and_minimize() {
	record_jitter map
	expect 0 unwindfuzz export "$(jq -r .id out)" -o whole.uwf
	rm -r corpus
	expect 0 unwindfuzz edit whole.uwf --set pc=0x423 -o bent.uwf
	expect 0 unwindfuzz minimize -t libgcc bent.uwf -o small.uwf
	expect 0 unwindfuzz show small.uwf
	has out 'pc: inner\+0x4 \(JIT code\)'
	# Only the names that the snapshot can need are stored.
	expect 0 unwindfuzz edit whole.uwf --set "pc=$(($(unwindfuzz ls whole.uwf --json | jq -r .regs.pc) + 16))" -o other.uwf
	expect 0 unwindfuzz ls other.uwf
	has out 'in anonymous code'
}

test_a_file_that_is_not_the_process_s_gives_no_names() {
	local mode cause
	while read -r mode cause; do
		record_jitter "$mode"
		names_are '[null, null, "main"]'
		has notices "is not used: .*$cause"
	done <<-END
		stale older than the process
		foreign addresses are those of another
		link not a plain file
		pipe not a plain file
		dump-foreign for another process
	END
}

test_odd_names_stay_text() {
	record_jitter odd
	has notices 'is malformed'
	holds '.[0].frames[0].symbol == "inner"'
	expect 0 unwindfuzz replay -t libdw "$(jq -r .id out)"
	has out '\\x1b\[2J%s\\xff\+0x9'
	lacks out $'\033'
}

test_an_rr_trace_gets_names_unless_they_are_ambiguous() {
	local mode names pid
	while read -r mode names; do
		pid=$(rr_record "$mode" "$PROGRAMS/jitter" "$mode")
		expect 0 unwindfuzz import -c "$mode.corpus" "$mode"
		rm -f "/tmp/perf-$pid.map"
		[ "$mode" = dump ] || has err 'only its addresses tie it to this recording'
		expect 0 unwindfuzz replay -c "$mode.corpus" -t libdw --json
		names_are "$names"
	done <<-END
		map ["inner", "outer", "main"]
		replaced [null, "outer", "main"]
	END
}

erlang_fib() {
	cat >fib.erl <<-END
		-module(fib).
		-export([main/0]).
		fib(N) when N < 2 -> N;
		fib(N) -> fib(N - 1) + fib(N - 2).
		main() -> file:write_file("pid", os:getpid()), loop().
		loop() -> fib(30), case file:read_file_info("stop") of {ok, _} -> halt(); _ -> loop() end.
	END
	erlc fib.erl
	erl "$@" +S 1 +sbwt none +sbwtdcpu none +sbwtdio none -noshell -s fib main &
	await test -s pid
	expect 0 unwindfuzz record --hz 100 --max 40 -p $!
	unwindfuzz ls >table
}

test_erlang_has_names_where_gdb_has_none() {
	erlang_fib +JPperf true
	local pid=$! id pc
	id=$(awk '/fib:fib\/1/ { print $1; exit }' table)
	pc=$(unwindfuzz ls "$id" --json | jq -r .regs.pc)
	gdb -nx -batch -iex 'set debuginfod enabled off' -iex 'set auto-solib-add off' -p "$pid" \
		-ex "frame view 0 $pc" >seen 2>&1
	touch stop
	wait "$pid"
	rm "/tmp/perf-$pid.map" "/tmp/jit-$pid.dump"
	has seen "${pc#0x} in \?\? "
	expect 0 unwindfuzz show "$id"
	has out 'pc: \$?fib:fib/1(-CodeInfoPrologue)?\+0x[0-9a-f]+ \(JIT code\)'
	expect 0 unwindfuzz replay -t libdw --json
	holds 'any([.frames[].symbol | strings | select(test("fib:fib/1"))] | length > 5)'
}

test_erlang_without_a_map_keeps_memfd_code_and_its_heap_stack() {
	erlang_fib
	touch stop
	wait $!
	expect 0 unwindfuzz show --json "$(awk '/memfd:vmem/ { print $1; exit }' table)"
	local addr start size
	for addr in $(jq -r '.regs | .pc, .sp' out); do
		jq -r '.memory[] | "\(.addr) \(.size)"' out | while read -r start size; do
			echo $((addr >= start && addr < start + size))
		done >covered
		has covered 1
	done
}

test_a_jvm_that_writes_its_map_at_exit() {
	cat >Fib.java <<-END
		public class Fib {
			static int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
			public static void main(String[] args) { System.out.println(fib(41)); }
		}
	END
	javac -J-XX:TieredStopAtLevel=1 Fib.java
	record_runtime java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit -XX:+PreserveFramePointer -XX:-UsePerfData Fib
	has out '^165580141$'
	has notices 'at one moment'
	has table 'Fib\.fib\(int\)\+0x[0-9a-f]+ \(JIT code\)'
}

test_node_with_a_perf_map_or_a_jitdump() {
	for flag in --perf-basic-prof --perf-prof; do
		rm -rf corpus
		record_runtime node "$flag" -e 'function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2) }; console.log(fib(37))'
		has out '^24157817$'
		has table '[*^].?fib .*\(JIT code\)'
		lacks notices 'not used|malformed'
	done
}

test_a_core_has_the_names() {
	dump_core fatal.core "$PROGRAMS/jitter" fatal
	expect 0 unwindfuzz import fatal.core
	rm "/tmp/perf-$(unwindfuzz ls --json | jq .pid).map"
	expect 0 unwindfuzz replay -t libdw --json
	names_are '["inner", "outer", "main"]'
}

test_a_profile_has_the_names() {
	profile data -F 199 -- node --perf-basic-prof -e 'function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2) }; fib(37)'
	expect 0 unwindfuzz import data
	unwindfuzz ls --json >listing
	rm "/tmp/perf-$(jq -s '.[0].pid' listing).map"
	expect 0 unwindfuzz ls
	has out '[*^].?fib .*\(JIT code\)'
}
