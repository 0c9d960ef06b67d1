# Prints each unwindfuzz command that a page or a script shows, as KIND, FILE:LINE and its words,
# with \037 between them. KIND is `line` in a block or script, and `span` for `code` in the text.
# What a shell would expand becomes 1.

function skip_group(text, at,    depth, letter) {
	for (depth = 0; at <= length(text); at++) {
		letter = substr(text, at, 1)
		depth += (letter ~ /[({]/) - (letter ~ /[)}]/)
		if (!depth)
			break
	}
	return at
}

function words_of(text,    at, letter, quote, word, words) {
	for (at = 1; at <= length(text); at++) {
		letter = substr(text, at, 1)
		if (letter == "$" && quote != "'") {
			if (substr(text, at + 1, 1) ~ /[({]/)
				at = skip_group(text, at + 1)
			else if (match(substr(text, at + 1), /^([A-Za-z_0-9]+|[!@?])/))
				at += RLENGTH
			word = word "1"
		} else if (quote) {
			if (letter == quote)
				quote = ""
			else
				word = word letter
		} else if (letter ~ /["']/) {
			quote = letter
		} else if (letter ~ /[|;&<>)]/ || (letter == "#" && word == "")) {
			if (letter == ">" && word == "2")
				word = ""
			break
		} else if (letter !~ /[ \t]/) {
			word = word letter
		} else if (word != "") {
			words = words "\037" word
			word = ""
		}
	}
	return word == "" ? words : words "\037" word
}

function print_commands(kind, text,    before) {
	while (match(text, /unwindfuzz +[-a-z]/)) {
		before = substr(text, 1, RSTART - 1)
		text = substr(text, RSTART + length("unwindfuzz"))
		if (before ~ /(^|[ \t])#/)
			return
		# At the start of a command, perhaps after variables, or with a path.
		if (before ~ /(^|[|;&(!]|run:|^\$|sudo|if|then|do)[ \t]*([A-Z_]+=[^ ]* +)*([^ ]*(build|bin)\/)?$/)
			print kind "\037" FILENAME ":" FNR words_of(text)
	}
}

FNR == 1 { in_block = is_output = 0; is_page = FILENAME ~ /\.md$/ }

is_page && /^ *```/ {
	in_block = !in_block
	is_output = $0 !~ /```(sh|bash|console|ya?ml|make)$/
	next
}

in_block || !is_page {
	if (sub(/\\$/, "")) {
		held = held $0
		next
	}
	if (!is_output)
		print_commands("line", held $0)
	held = ""
	next
}

{
	count = split($0, parts, "`")
	for (i = 2; i < count; i += 2)
		print_commands("span", parts[i] ~ "^(" verbs ") +[[]?-" ? "unwindfuzz " parts[i] : parts[i])
}
