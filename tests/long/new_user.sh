# shellcheck shell=bash

# Prints the README's shell blocks as one script, in which status 1 from unwindfuzz means findings.
readme_script() {
	cat <<-'END'
		set -e
		cd unwindfuzz
		unwindfuzz() { command unwindfuzz "$@" || [ $? = 1 ]; }
	END
	awk '/^```/ { is_shell = $0 == "```sh"; next } is_shell' "$ROOT/README.md"
}

# readme_works_on SUITE
readme_works_on() {
	[ "$(id -u)" = 0 ] || skip "debootstrap needs root"
	local in_machine=("$ROOT/scripts/debian-tree" "$1" machine "$BUILD-debian/$1")
	expect 0 "${in_machine[@]}" true
	git clone -q "$ROOT" machine/home/user/unwindfuzz
	git -C "$ROOT" diff HEAD | git -C machine/home/user/unwindfuzz apply --allow-empty --index
	readme_script >machine/home/user/readme.sh
	expect 0 "${in_machine[@]}" chown -R user: /home/user
	"${in_machine[@]}" su - user -c "MAKEFLAGS=-j$(nproc) bash readme.sh" >out 2>err ||
		fail "$(grep -a -A 20 '^FAIL' out || tail -n 20 out err)"
	has out '^The files are in '
	has out '^[1-9][0-9]* passed, 0 failed'
	tail -n 40 out >end
	has end ' crash  libgcc:crash:'
}

test_the_readme_works_for_an_ordinary_user_of_debian_12() {
	readme_works_on bookworm
}

test_the_readme_works_for_an_ordinary_user_of_debian_13() {
	readme_works_on trixie
}

test_the_readme_works_for_an_ordinary_user_of_debian_testing() {
	readme_works_on testing
}
