# Each function takes a list of suites: {release, workloads, instructions, causes}.

def code: "`" + gsub("[`|\\p{C}]"; "?") + "`";
def cells: "| " + join(" | ") + " |";
def table($heads): ($heads | cells), "|" + ($heads | map("---|") | add), (.[] | cells);
def grouped: tostring | gsub("(?<=[0-9])(?=([0-9]{3})+$)"; ",");

# A module's name without what changes from one release to the next.
def library: .cause.module | sub("(\\.cpython.*|(-r?[0-9.]+)?\\.so.*|(?<=php)[0-9.]+)$"; "");
def package: if .package != "" then .package elif .cause.module == "[vdso]" then "the kernel" else .cause.module end;
def function_name: .cause | .symbol // "+\(.start)" | code;

# The sentence without its subject, its consequence and the values of one run.
def mistake:
	.cause.text
	| sub("^(`[^`]*`|the code at [^ ]*) "; "")
	| sub(", (so|though) .*|, and (crashes|stops short|reports a false frame)$"; "")
	| sub("(?<before>(and its tables do not say so|saved registers)): at .*"; .before)
	| sub("^has wrong unwind tables: at [^ ]* they"; "has tables that")
	| sub(" as 0x.* where it is 0x.*"; " wrongly")
	| sub("put the CFA at .*"; "put the CFA in the wrong place")
	| sub(" on an unedited context: .*| while its tables still describe its caller|, where the unwind tables are right"; "");

def unwinders_mistake: mistake | sub("^[^ ]* "; "");

def causes: [.[] | .release as $release | .causes[] | . + {$release}];

def unwinders($verdicts):
	[.[].verdicts | to_entries[] | select(.value | IN($verdicts[])).key] | unique;

def harm:
	unwinders(["crash"]) as $crashing
	| (unwinders(["unproved"]) - $crashing) as $unproved
	| ($crashing + ($unproved | map(. + " (not under gdb)")) | join(", ")),
	  (unwinders(["wrong", "loop", "hang", "stack"]) - $crashing - $unproved | join(", "));

def functions:
	(map(select(.cause.symbol)) | unique_by(.cause.symbol)) as $named
	| .[0].release as $release
	| ($named + map(select(.release == $release and .cause.symbol == null)) | map(function_name))
	| if length > 3 then "\(.[:2] | join(", ")) and \(length - 2) more" else join(", ") end;

def presence($newest):
	map(.release == $newest) | if all then "Only there" elif any then "Yes" else "Not found" end;

# Causes that differ only in their function share a row, as a compiler's one mistake does.
def rows(key; $newest; middle):
	group_by([library, key])
	| map(sort_by(.release | tonumber? // 99))
	| sort_by((unwinders(["crash"]) | -length), (unwinders(["wrong", "loop"]) | -length))
	| map([(.[0] | package), middle, harm, presence($newest)]);

def markdown:
	.[-1].release as $newest
	| ["Crashes", "Goes wrong", "In Debian \($newest)"] as $harm
	| (map([.release, (.workloads | tostring), (.instructions | grouped), (.causes | length | tostring),
		(.causes | map(select(any(.verdicts[]; . == "crash"))) | length | tostring)])
		| table(["Debian", "Workloads", "Instructions", "Causes", "Proved to crash an unwinder"])),
	  (causes
		| "\n### Wrong tables\n",
		  (map(select(.cause.blame == "tables"))
			| rows(mistake | gsub("[+]0x[0-9a-f]+|r(bx|1[2-5])"; ""); $newest; functions, (.[0] | mistake))
			| table(["Package", "Function", "Cause"] + $harm)),
		  "\n### Faults of the unwinders\n",
		  (map(select(.cause.blame == "unwinder"))
			| rows(unwinders_mistake; $newest; .[0] | unwinders_mistake)
			| table(["Package", "Cause"] + $harm)),
		  (map(select(.cause.blame == "unknown")) | select(length > 0)
			| "\n### Failures whose cause was not established\n",
			  (rows(.workloads; $newest; .[0].workloads | join(", ")) | table(["Package", "Workload"] + $harm))),
		  "\n### Code with no tables\n",
		  (map(select(.cause.blame == "no-tables"))
			| rows(0; $newest; (.[0] | library | code), functions)
			| table(["Package", "Module", "Functions"] + $harm)));

def known_file:
	"# The causes that the survey found in Debian \(map(.release) | join(" and ")), for --known. See docs/known-faults.md.",
	(causes | map(select(.cause.blame != "unknown")) | unique_by(.cause.id) | sort_by(package, .cause.symbol, .cause.start)[]
		| "\(.cause.id)  \(package): "
		+ if .cause.blame == "unwinder" then mistake
		  else "\(if .cause.blame == "tables" then "wrong" else "no" end) tables in \(.cause | .symbol // "\(.module)+\(.start)")" end);
