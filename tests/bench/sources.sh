# shellcheck shell=bash
# shellcheck source=tests/sources.sh
. "$ROOT/tests/sources.sh"

bench_import_core() {
	cat >Crash.java <<-'END'
		public class Crash {
			public static void main(String[] args) throws Exception {
				var field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
				field.setAccessible(true);
				((sun.misc.Unsafe) field.get(null)).putInt(0x18, 1);
			}
		}
	END
	dump_core core java -Xms128m -Xmx128m "$PWD/Crash.java"
	zstd -q core
	local size=$(($(stat -c %s core) >> 20)) file
	for file in core core.zst; do
		DEBUGINFOD_URLS='' /usr/bin/time -f '%M %e' -o usage unwindfuzz import "$file" -c "$file.corpus" 2>err
		row "importing a JVM's $file, peak MB" "$(awk '{ print int($1 / 1024) }' usage)" "the plain core's size" "$size"
		row "  seconds" "$(cut -d' ' -f2 usage)"
	done
}

import_and_unwind() {
	unwindfuzz import "$1" -c "$1.corpus" && unwindfuzz replay -t libdw -c "$1.corpus" "${@:2}"
}

bench_import_perf() {
	local compile="for file in $ROOT/core/*.c; do cc -O2 -D_GNU_SOURCE -I$ROOT -I$ROOT/include -c \$file -o /dev/null; done"
	local count baseline
	export DEBUGINFOD_URLS=''
	profile plain -F 8000 -- sh -c "$compile; $compile; $compile"
	baseline=$(HOME=$PWD seconds perf script -i plain --no-inline)
	row "importing perf.data and unwinding with libdw, seconds" "$(seconds import_and_unwind plain --json)" "perf script --no-inline" "$baseline"
	row "  samples" "$(unwindfuzz ls -c plain.corpus --json | jq -s 'map(.occurrences) | add')"
	profile packed -z -F 8000 -- sh -c "$compile"
	count=$(unwindfuzz import packed -c packed.corpus --json 2>err | jq .snapshots)
	row "bytes a sample, modules aside" "$(($(cat packed.corpus/packs/* | wc -c) / count))" "perf record -z" "$(($(stat -c %s packed) / count))"
}
