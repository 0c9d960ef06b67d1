# shellcheck shell=bash

# decode_rate LINES COMMAND...: lines a second.
decode_rate() {
	jq -n "$1 / $(seconds "${@:2}") | round"
}

# decode_peak_kb LINES SHAPE
decode_peak_kb() {
	"$PROGRAMS/branch_text" "$1" "$2" | command time -f %M -o peak unwindfuzz decode - >/dev/null
	cat peak
}

bench_decode() {
	local lines=2000000 baseline
	for shape in plain stripped; do
		"$PROGRAMS/branch_text" $lines $shape >trace
		baseline=$(decode_rate $lines awk '{ n += NF }' trace)
		for format in text json chrome; do
			row "decoding a $shape trace to $format, lines a second" \
				"$(decode_rate $lines unwindfuzz decode trace --format $format)" "awk '{ n += NF }'" "$baseline"
		done
		row "  peak memory for 5 million lines, KB" "$(decode_peak_kb 5000000 $shape)" \
			"for 500,000" "$(decode_peak_kb 500000 $shape)"
	done
	rm trace out
}
