# shellcheck shell=bash
# Minidumps for the tests.

# little_endian SIZE NUMBER...: in hex.
little_endian() {
	local number i
	for number in "${@:2}"; do
		for ((i = 0; i < $1; i++)); do printf %02x $((number >> 8 * i & 255)); done
	done
}

# arm_context PC: in Crashpad's form. xN is 0x100 + N up to x28, fp is sp, and v0 starts with 0x77.
arm_context() {
	little_endian 4 0x400007 0x60000000
	little_endian 8 {256..284} 0x7000010000 0x5500000200 0x7000010000 "$1" 0x77
	printf '%01008d' 0
	little_endian 4 0x400000 0x10
	printf '%0240d' 0
}

# write_minidump FILE [PLATFORM [PROCESSOR]]: as Crashpad has it on aarch64, made by LLVM's writer.
# Thread 8 has faulted, and the list of threads has it in its handler.
write_minidump() {
	yaml2obj -o "$1" <<-END
		--- !minidump
		Streams:
		- {Type: SystemInfo, Processor Arch: ${3:-ARM64}, Platform ID: ${2:-Linux}}
		- Type: ModuleList
		  Modules:
		  - {Base of Image: 0x5500000000, Size of Image: 0x2000, Module Name: "libgrüße.so", CodeView Record: 4C4570420123456789ABCDEF}
		- Type: ThreadList
		  Threads:
		  - {Thread Id: 7, Context: '$(arm_context 0x5500000700)', Stack: {Start of Memory Range: 0x7000020000, Content: '00'}}
		  - Thread Id: 8
		    Environment Block: 0x7000090000
		    Context: '$(arm_context 0x5500000800)'
		    Stack: {Start of Memory Range: 0x7000010000, Content: '$(little_endian 8 0 0x5500000300)'}
		- Type: Exception
		  Thread ID: 8
		  Exception Record: {Exception Code: 11, Exception Flags: 1, Exception Address: 0x28}
		  Thread Context: '$(arm_context 0x5500000100)'
	END
}

run_lldb() {
	lldb --no-lldbinit --batch -O 'settings set symbols.enable-external-lookup false' "$@"
}

# lldb_frames MINIDUMP: the pcs of the thread that it stopped in, without inlined frames.
lldb_frames() {
	# shellcheck disable=SC2016 # lldb expands it
	run_lldb -O 'settings set target.process.virtual-addressable-bits 48' -O 'settings set frame-format "at ${frame.reg.pc} ${frame.sp}\n"' --core "$1" -o bt |
		sed -n 's/^[ *]*at 0x0*/0x/p' | uniq | cut -d ' ' -f 1
}

# reaches_main TARGET: the corpus is that of tests/programs/reported.c.
reaches_main() {
	expect 0 unwindfuzz replay -t "$1" --json
	holds 'all(.verdict == "ok") and length == 2 and any([.frames[:3][].symbol] == ["store", "work", "main"]) and any(any(.frames[]; .symbol == "idle"))'
}
