# shellcheck shell=bash
# shellcheck disable=SC2016 # jq and gdb have their own dollar signs
# Each program crashes under gdb, which reads the same fault through ptrace.

# under_gdb SIGNAL CONDITION COMMAND...: lets the signal through to the program. At the last one for
# which CONDITION holds, leaves the registers, the words at pc and sp, and the mappings in `truth`.
under_gdb() {
	local signal=$1 condition=$2 reg
	shift 2
	{
		echo "set debuginfod enabled off"
		echo "set auto-solib-add off"
		echo "set language c"
		echo "handle all nostop noprint pass"
		echo "catch signal $signal"
		echo "condition 1 $condition"
		echo "commands"
		for reg in rax rbx rcx rdx rsi rdi rbp rsp r{8..15} rip; do
			printf '%s\n' "printf \"TRUTH $reg 0x%lx\\n\", \$$reg"
		done
		printf '%s\n' 'printf "TRUTH words 0x%lx,0x%lx,0x%lx,0x%lx\n", ((long*)$pc)[0], ((long*)$pc)[1], ((long*)$sp)[0], ((long*)$sp)[1]'
		printf '%s\n' "${ALSO:-echo}" "delete 1" continue end run
	} >script.gdb
	gdb -nx -q -batch -x script.gdb --args "$@" >gdb.out 2>program.err || true
	has gdb.out '^TRUTH rip'
	awk '$1 == "TRUTH" { print "{\"" $2 "\": \"" $3 "\"}" }' gdb.out | jq -s add >truth
}

# agrees FILE REGISTER...: leaves `show --json` of the file's one snapshot in `out`.
agrees() {
	expect 0 unwindfuzz import "$1"
	shift
	unwindfuzz ls --json >out
	holds 'length == 1'
	expect 0 unwindfuzz show "$(jq -r .id out)" --json
	holds '.[0].regs as $regs | $names | split(" ") | all($regs[.] == $truth[0][.])' \
		--slurpfile truth truth --arg names "$*"
}

memory_agrees() {
	expect 0 unwindfuzz replay -t "$PLUGINS/memory_words.so" --json
	holds '([.[0].frames[].pc] | join(",")) == $truth[0].words' --slurpfile truth truth
}

is_incomplete() {
	for target in libgcc libdw; do
		unwindfuzz replay -t "$target" --json >out 2>err || true
		holds '.[0].verdict == "incomplete"'
	done
}

GENERAL=(rax rbx rcx rdx rsi rdi rbp rsp r{8..15} rip)

crasher() {
	echo 'int main(void) { return *(volatile int *)0x5a17; }' >crash.c
	cc -g -w "$@" crash.c -o crash
}

test_a_real_hs_err_agrees_with_gdb() {
	cat >Crash.java <<-'EOF'
		public class Crash {
			public static void main(String[] args) throws Exception {
				var field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
				field.setAccessible(true);
				((sun.misc.Unsafe) field.get(null)).putLong(0x5a10, 1);
			}
		}
	EOF
	small=(-Xmx32m -XX:+UseSerialGC -XX:TieredStopAtLevel=1)
	javac "${small[@]/#/-J}" Crash.java 2>/dev/null
	ALSO='info proc mappings' under_gdb SIGSEGV '$_siginfo._sifields._sigfault.si_addr == 0x5a10' \
		java "${small[@]}" -XX:-CreateCoredumpOnCrash -XX:ErrorFile=hs_err.log Crash
	agrees hs_err.log "${GENERAL[@]}"
	holds '.[0] | .source == "hs_err" and .siginfo == {code: 1, addr: "0x5a10"}'
	jq -r '.mappings[] | select(.name | endswith("libjvm.so")) | "\(.addr) \(.size)"' out >mapped
	awk '/^ *0x.*libjvm.so *$/ { print $1, $3 }' gdb.out | xargs printf '0x%x %d\n' | same - mapped
	has mapped 0x
	memory_agrees
	is_incomplete
	expect 0 unwindfuzz import hs_err.log
	lacks err 'not whole|lacks|missing'
}

test_a_real_gdb_session_agrees_with_gdbs_expressions() {
	crasher
	under_gdb SIGSEGV 1 ./crash
	gdb -nx -q -batch -iex 'set debuginfod enabled off' -ex run -ex 'info registers' -ex 'p $_siginfo' \
		-ex 'x/8gx $sp' -ex 'x/16xb $pc' -ex 'x/4a $sp' -ex 'info proc mappings' ./crash >session.txt 2>&1
	agrees session.txt "${GENERAL[@]}"
	holds '.[0] | .source == "gdb" and .signal == 11 and .siginfo == {code: 1, addr: "0x5a17"}
		and any(.mappings[]; .name == "[stack]")'
	memory_agrees
	is_incomplete
}

test_gdbs_registers_of_a_caller_do_not_get_the_signal() {
	crasher
	gdb -nx -q -batch -iex 'set debuginfod enabled off' -ex 'set backtrace past-main' \
		-ex 'set print frame-info location-and-address' -ex run -ex bt -ex up -ex 'info registers' ./crash >session.txt 2>&1
	expect 0 unwindfuzz import session.txt
	unwindfuzz ls --json >out
	holds 'length == 1 and (.[0].signal // 0) == 0'
}

test_a_real_asan_report_agrees_with_gdb() {
	crasher -fsanitize=address
	ASAN_OPTIONS=symbolize=0:dump_instruction_bytes=1 under_gdb SIGSEGV 1 ./crash
	agrees program.err rip rsp rbp
	holds '.[0] | .source == "sanitizer" and .signal == 11 and .regs.cr2 == "0x5a17" and .siginfo == null'
	unwindfuzz replay -t "$PLUGINS/memory_words.so" --json >out 2>err || true
	holds '[.[0].frames[].pc] == ($truth[0].words | split(",")[:2])' --slurpfile truth truth
	is_incomplete
}

test_a_real_go_crash_agrees_with_gdb() {
	cat >crash.go <<-'EOF'
		package main

		import (
			"runtime"
			"syscall"
		)

		func main() {
			runtime.LockOSThread()
			syscall.Tgkill(syscall.Getpid(), syscall.Gettid(), syscall.SIGABRT)
		}
	EOF
	GOCACHE=$PWD/cache GOPATH=$PWD/path CGO_ENABLED=0 go build -ldflags=-w -o crash crash.go
	under_gdb SIGABRT 1 ./crash
	agrees program.err "${GENERAL[@]}"
	holds '.[0] | .source == "go" and .signal == 6 and .siginfo.code == -6'
}

test_what_gdb_prints_one_value_at_a_time_agrees_with_it() {
	crasher
	under_gdb SIGSEGV 1 ./crash
	local command
	for command in run 'p $pc' 'p $sp' 'p/x $rbx' 'p $rax' 'p $eax' 'p $_siginfo.si_code' 'p $_siginfo._sifields._sigfault.si_addr'; do
		printf '%s\n' "echo (gdb) $command\\n" "$command"
	done >typed.gdb
	gdb -nx -q -batch -iex 'set debuginfod enabled off' -x typed.gdb ./crash >session.txt 2>&1
	agrees session.txt rip rsp rbx rax
	holds '.[0] | .siginfo == {code: 1, addr: "0x5a17"} and .logged_function == "main"'
}

test_a_real_lldb_session_agrees_with_lldbs_expressions() {
	crasher
	local commands=('register read' 'memory read -s8 -fx -c4 $sp' 'x -c16 $pc' bt) reg
	for reg in "${GENERAL[@]}" '((long*)$pc)[0]' '((long*)$pc)[1]' '((long*)$sp)[0]' '((long*)$sp)[1]'; do
		commands+=("expression -fx -- (unsigned long)${reg/#r/\$r}")
	done
	printf '%s\n' "${commands[@]}" up 'register read' quit >on-crash
	lldb -x -b -o run -K on-crash ./crash >session.txt 2>&1 </dev/null || true
	sed -n 's/^(unsigned long) \(\$[0-9]* = \)\?0x/0x/p' session.txt | xargs printf '"0x%x"\n' |
		jq -s --arg names "${GENERAL[*]}" '([($names | split(" ")), .[:17]] | transpose | map({(.[0]): .[1]}) | add)
			+ {words: (.[17:] | join(","))}' >truth
	sed '/^(lldb) up/,$d' session.txt >innermost.txt
	agrees innermost.txt "${GENERAL[@]}"
	holds '.[0] | .source == "lldb" and .signal == 11 and (.siginfo.addr // .regs.cr2) == "0x5a17" and .logged_function == "main"'
	memory_agrees
	expect 0 unwindfuzz import -c both session.txt
	unwindfuzz ls -c both --json >out
	holds 'map(.signal) | sort == [0, 11]'
}

test_a_real_ruby_crash_agrees_with_gdb() {
	ulimit -c 0
	under_gdb SIGSEGV 1 ruby --disable-gems -e 'Process.kill :SEGV, $$; sleep'
	agrees program.err "${GENERAL[@]}"
	holds '.[0] | .source == "ruby" and .signal == 11 and any(.mappings[]; .name == "[stack]")'
}

test_a_real_redis_crash_agrees_with_gdb() {
	ulimit -c 0
	{ await test -S socket && redis-cli -s socket debug segfault; } >client.out 2>&1 &
	under_gdb SIGSEGV 1 redis-server --port 0 --unixsocket socket --enable-debug-command yes \
		--crash-memcheck-enabled no --logfile "$PWD/redis.log"
	agrees redis.log "${GENERAL[@]}"
	holds '.[0] | .source == "redis" and .signal == 11'
	unwindfuzz replay -t "$PLUGINS/memory_words.so" --json >out 2>err || true
	holds '[.[0].frames[].pc] == ($truth[0].words | split(",")[2:])' --slurpfile truth truth
}
