# shellcheck shell=bash disable=SC2016 # jq, gdb and perl have variables of their own
# shellcheck source=tests/sources.sh
. "$ROOT/tests/sources.sh"
export DEBUGINFOD_URLS=''

# Each thread's own context replays to the frames that eu-stack reads from the core.
frames_match_eu_stack() {
	eu-stack -n 0 --core "$1" -e "$2" | awk '
		/^TID/ { printf "%s%d", n++ ? "\n" : "", $2 } /^#/ { sub(/0x0*/, "0x", $2); printf " %s", $2 }
		END { print "" }' | sort >expected
	unwindfuzz ls --json >listing
	for target in libgcc libdw; do
		expect 0 unwindfuzz replay -t "$target" --json
		holds 'all(.verdict == "ok")'
		jq -rn --slurpfile listing listing --slurpfile results out '($results | INDEX(.id)) as $by_id
			| $listing | group_by(.tid)[] | min_by(.origins[0].event)
			| [.tid] + [$by_id[.id].frames[].pc] | map(tostring) | join(" ")' | sort | same expected -
	done
}

# The contexts that the handlers interrupted are the frames after gdb's "<signal handler called>".
contexts_match_gdb() {
	gdb -nx -batch -ex 'thread apply all -q frame apply all -q printf "@ %#lx %#lx %#lx %d\n", $pc, $sp, $rbx, *(long *)$pc == 0x0f0000000fc0c748' \
		"$2" "$1" 2>/dev/null | awk '$1 == "@" { if (after) print $2, $3, ($4 == "0" ? "0x0" : $4); after = $5 }' >expected
	equal "$(wc -l <expected)" 2
	unwindfuzz ls --json | jq -rs 'map(select(.tid == .pid))[1:][].regs | "\(.pc) \(.sp) \(.rbx)"' | same expected -
}

test_threads_and_interrupted_contexts_equal_eu_stack_and_gdb() {
	dump_core core "$PROGRAMS/doomed" nested
	expect 0 unwindfuzz import core
	frames_match_eu_stack core "$PROGRAMS/doomed"
	contexts_match_gdb core "$PROGRAMS/doomed"
	show_all corpus
	holds 'length == 5 and all(.source == "core") and (map(.signal) | .[:2] == [6, 11] and .[3:] == [0, 0])'
	holds '.[1].siginfo == {code: 1, addr: "0x18"} and (.[:3] | all(.signal_stack.size == 65536))'
	# xmm7 comes from the signal frame, not from the thread.
	holds '.[1].xstate[544:576] == "f" * 32 and .[0].xstate[544:576] != "f" * 32'
	expect 0 unwindfuzz import core -c faults --signal SEGV --json
	holds '.[0].snapshots == 1'
}

test_gcore() {
	"$PROGRAMS/doomed" wait >ready &
	local pid=$!
	await test -s ready
	gcore -o live "$pid" >/dev/null 2>&1
	expect 0 unwindfuzz import "live.$pid"
	frames_match_eu_stack "live.$pid" "$PROGRAMS/doomed"
	contexts_match_gdb "live.$pid" "$PROGRAMS/doomed"
	# gcore leaves out the code's mappings, so their access is worked out.
	awk '$2 == "r-xp" && $6 ~ /^\// { sub(/-.*/, "", $1); print "0x" $1, $6 }' "/proc/$pid/maps" >expected
	show_all corpus
	jq -rs '.[0].mappings[] | select(.access == "r-xp" and .name[:1] == "/") | "\(.addr) \(.name)"' out | same expected -
	head -c 100000 "live.$pid" >short
	refuses 'cut off' unwindfuzz import short
}

test_the_frame_of_a_finished_handler_is_no_context() {
	dump_core core "$PROGRAMS/doomed" stale
	expect 0 unwindfuzz import core
	expect 0 unwindfuzz ls --json
	holds 'map(.signal) == [6]'
	# It is on the captured stack, with the magic number of its extended state.
	cat corpus/packs/* | zstd -qdc >content
	has content SXPF
}

test_compressed_core_gives_the_same_corpus() {
	dump_core core "$PROGRAMS/doomed" nested
	mkdir packed && zstd -q core -o packed/core
	expect 0 unwindfuzz import core -c plain
	expect 0 unwindfuzz import packed/core
	same_tree plain corpus
	truncate -s -4 packed/core
	refuses 'cut off' unwindfuzz import packed/core -c short
	has err 'saved 5 snapshots'
}

test_arguments_and_environment_are_left_out() {
	PASSWORD=$(padded planted-in-environment) dump_core core "$PROGRAMS/doomed" nested "$(padded planted-in-arguments)"
	has core planted-in-environment
	has core planted-in-arguments
	expect 0 unwindfuzz import core
	unpacked corpus
	has content '\[stack\]'
	lacks content planted-in-
}

# Leaves `core`, its binary under `root`, and a different build where the binary was.
core_of_rebuilt_program() {
	cp "$PROGRAMS/doomed" program
	dump_core core "$PWD/program" nested
	expect 0 unwindfuzz import core -c right
	mkdir -p "root$PWD" && mv program "root$PWD/"
	cc -D_GNU_SOURCE -O0 "$ROOT/tests/programs/doomed.c" -o program
}

test_a_wrong_binary_is_named_and_never_used() {
	core_of_rebuilt_program
	expect 0 unwindfuzz import core
	has err "/program is the wrong binary: its build-id is [0-9a-f]{40}, not $(readelf -n "root$PWD/program" | sed -n 's/.*Build ID: //p')"
	[ ! -e "corpus/modules/$(sha256sum <program | cut -d' ' -f1).uwm" ]
	for target in libgcc libdw; do
		replay_all -t "$target"
		holds 'length >= 4 and all(.verdict == "incomplete")'
	done
	expect 0 unwindfuzz import core -c by-sysroot --sysroot root
	same_tree right by-sysroot
	refuses 'not a folder' unwindfuzz import core --sysroot nowhere
}

test_a_binary_without_a_build_id_is_told_by_its_first_page() {
	cc -D_GNU_SOURCE -O2 -Wl,--build-id=none "$ROOT/tests/programs/doomed.c" -o program
	dump_core core "$PWD/program" stale
	expect 0 unwindfuzz import core
	frames_match_eu_stack core program
	cc -D_GNU_SOURCE -O0 -Wl,--build-id=none "$ROOT/tests/programs/doomed.c" -o program
	expect 0 unwindfuzz import core -c wrong
	has err 'program is the wrong binary: its first page differs'
}

test_debuginfod_gives_the_right_binary() {
	core_of_rebuilt_program
	local port id
	id=$(readelf -n "root$PWD/program" | sed -n 's/.*Build ID: //p')
	port=$(perl -MIO::Socket::INET -e 'print IO::Socket::INET->new(Listen => 1, LocalAddr => "127.0.0.1")->sockport')
	LD_PRELOAD=$PLUGINS/loopback_only.so debuginfod -F -p "$port" -d index.sqlite -c 1 root >server.log 2>&1 &
	await curl --noproxy '*' -sfo /dev/null "http://127.0.0.1:$port/buildid/$id/executable"
	cat /proc/net/tcp* >sockets
	has sockets "0100007F:$(printf %04X "$port") 0+:0000 0A"
	export no_proxy=127.0.0.1 DEBUGINFOD_URLS=http://127.0.0.1:$port DEBUGINFOD_CACHE_PATH=$PWD/cache
	expect 0 unwindfuzz import core
	kill -KILL $!
	same_tree right corpus
	# What a server has sent is checked like any other file.
	chmod u+w "cache/$id/executable" && cp program "cache/$id/executable"
	expect 0 unwindfuzz import core -c tampered
	has err 'cannot find .*/program with build-id'
}

test_cut_off_and_damaged_cores() {
	dump_core core "$PROGRAMS/doomed" stale
	head -c 200 core >short
	refuses 'cut off or damaged' unwindfuzz import short
	perl -0777 -pe 'substr($_, 18, 2) = pack "v", 243' core >foreign
	refuses 'unsupported architecture' unwindfuzz import foreign
	survives_damage core 6000
	# Only the kernel puts the registers before the memory.
	if [ "$(readelf -h core | awk '/Number of section headers/ { print $NF }')" = 0 ]; then
		head -c -150000 core >short
		refuses 'cut off after [0-9]+ of [0-9]+ bytes.* 1 snapshot with no stack' unwindfuzz import short
		replay_all -t libgcc
		holds 'map(.verdict) == ["incomplete"]'
	fi
}
