# shellcheck shell=bash
# shellcheck disable=SC2016,SC2034 # The dollars are jq's, and the tests use the variables.
# What the tests of reports share. Each read_* leaves in `out` what another project's parser saw.

ALL_FORMATS=(--junit r.xml --sarif r.sarif --markdown r.md --html r.html)

# Debian's modules are for Debian's Python, which may not be first in PATH.
read_junit() {
	expect 0 /usr/bin/python3 "$ROOT/tests/readers/read_junit.py" "${1:-r.xml}"
}

read_html() {
	expect 0 /usr/bin/python3 "$ROOT/tests/readers/read_html.py" "${1:-r.html}"
}

# GitHub's own parser, told to let raw HTML through.
read_markdown() {
	{
		echo '<!DOCTYPE html>'
		cmark-gfm --unsafe -e table -e autolink -e strikethrough r.md
	} >markdown.html
	read_html markdown.html
}

# Those types have no room for a tool's own properties.
read_sarif() {
	jq 'del(.runs[] | .results[], .invocations[] | .properties)' r.sarif | "$BUILD/tests/read_sarif"
	jq -c '.runs[0]' r.sarif >out
}

# page_holds FILTER [JQ_OPTION...]: as `holds`. at(REGEX) is the elements whose path ends so.
page_holds() {
	holds 'def at($path): map(select(.path | test($path + "$"))); '"$1" "${@:2}"
}

# A name in the syntax of every format, and how it must read in all of them.
NASTY=$'<img src=x onerror=alert(1)>"\'&amp;]]>`|\\|*a*[b](c){0}$(touch pwned)<!--%s\e[31m\a\r\xff\xc3\xe2\x80\xae\xef\xbf\xbfé'
SHOWN='<img src=x onerror=alert(1)>"'\''&amp;]]>`|\|*a*[b](c){0}$(touch pwned)<!--%s\x1b[31m\x07\x0d\xff\xc3\xe2\x80\xae\xef\xbf\xbfé'

# Findings in $FOLDER, from a program and a plug-in that have such names for themselves and their
# functions. The file `terminal` gets all that was printed.
nasty_findings() {
	local symbol=$'</script></details>\n# '$NASTY program="./p$NASTY" plugin="./t$NASTY.so"
	FOLDER=$'found\n'$NASTY
	objcopy --redefine-sym "forgetful=$symbol" "$PROGRAMS/handwritten" "$program"
	objcopy --redefine-sym "use_stack=$symbol" "$PLUGINS/oracles.so" "$plugin"
	expect 0 unwindfuzz record --step "$symbol" -- "$program"
	cat out err >terminal
	expect 1 unwindfuzz fuzz -t libgcc --runs 5 --seed 1 -o "$FOLDER"
	cat out err >>terminal
	expect 0 unwindfuzz edit "$FOLDER" --set r12=100000 -o deep.uwf
	expect 1 unwindfuzz fuzz -t "$plugin:uses_r12_bytes" deep.uwf --runs 1 --seed 1 -o "$FOLDER"
	cat out err >>terminal
}

# set_history FOLDER FILTER: changes the history of the one campaign in the folder.
set_history() {
	local file
	file=$(echo "$1"/.campaign/history/*.json)
	jq -c "$2" "$file" >changed.json
	mv changed.json "$file"
}
