# shellcheck shell=bash

test_a_running_jvm_whose_map_jcmd_writes_anew() {
	cat >Spin.java <<-END
		import java.io.File;
		public class Spin {
			static int early(int n) { return n < 2 ? n : early(n - 1) + early(n - 2); }
			static int late(int n) { return n < 2 ? n : late(n - 1) + late(n - 2); }
			public static void main(String[] args) throws Exception {
				for (early(35), new File("early").createNewFile(); !new File("next").exists();) early(30);
				for (late(35), new File("late").createNewFile(); !new File("stop").exists();) late(30);
			}
		}
	END
	javac Spin.java
	java -XX:TieredStopAtLevel=1 Spin &
	local pid=$! recorder
	await test -e early
	jcmd "$pid" Compiler.perfmap
	unwindfuzz record --hz 50 -p "$pid" &
	recorder=$!
	await is_listed early
	touch next
	await test -e late
	jcmd "$pid" Compiler.perfmap
	await is_listed late
	touch stop
	wait "$recorder" "$pid"
	rm "/tmp/perf-$pid.map"
}

is_listed() {
	unwindfuzz ls >table 2>&1 && grep -q "Spin\.$1(int)+0x" table
}
