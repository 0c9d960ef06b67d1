# shellcheck shell=bash
# shellcheck source=tests/installed.sh
. "$ROOT/tests/installed.sh"

# With what is built already.
run_make() {
	make -s -C "$ROOT" -o all BUILD="$BUILD" "$@"
}

test_an_installed_copy_works_for_an_ordinary_user() {
	(umask 077 && expect 0 run_make install prefix="$PWD/prefix")
	same_tree "$BUILD/lib/unwindfuzz" prefix/lib/unwindfuzz -x manifest -x '*.d'
	equal "$(PKG_CONFIG_PATH=prefix/lib/pkgconfig pkg-config --modversion unwindfuzz)" "$(unwindfuzz --version | cut -d ' ' -f 2)"
	does_the_main_job "$PWD/prefix"
}

test_destdir_is_in_no_file_and_uninstall_removes_only_what_was_installed() {
	local stage="$PWD/it's a stage" top
	top="$stage/opt/my tools"
	expect 0 run_make install DESTDIR="$stage" prefix='/opt/my tools'
	for file in include/unwindfuzz.h share/man/man1/unwindfuzz.1 share/bash-completion/completions/unwindfuzz share/doc/unwindfuzz/LICENSE; do
		[ -s "$top/$file" ]
	done
	! grep -rlF 'a stage' "$top/lib/pkgconfig" "$top/lib/unwindfuzz/manifest" "$top/share/man" || fail "DESTDIR is in a file"
	equal "$(PKG_CONFIG_PATH=$top/lib/pkgconfig pkg-config --cflags unwindfuzz | xargs printf '[%s]')" '[-I/opt/my tools/include]'
	expect 0 "$top/bin/unwindfuzz" targets

	touch "$top/lib/unwindfuzz/mine.so" "$top/lib/unwindfuzz/obsolete" "$top/bin/other"
	echo '/opt/my tools/lib/unwindfuzz/obsolete' >>"$top/lib/unwindfuzz/manifest"
	expect 0 run_make install DESTDIR="$stage" prefix='/opt/my tools'
	[ ! -e "$top/lib/unwindfuzz/obsolete" ]
	expect 0 run_make uninstall DESTDIR="$stage" prefix='/opt/my tools'
	equal "$(cd "$top" && find . ! -type d -o -name '*unwindfuzz*' | sort | xargs)" './bin/other ./lib/unwindfuzz ./lib/unwindfuzz/mine.so'
	expect 2 run_make uninstall DESTDIR="$stage" prefix='/opt/my tools'
	has err '^Nothing is installed there'
	expect 2 run_make install DESTDIR="$stage/" prefix=relative
	has err 'not an absolute path'
}

test_dist_is_the_same_from_a_clone_and_from_itself() {
	expect 0 run_make dist BUILD="$PWD/first"
	tar -xzf first/unwindfuzz-*.tar.gz
	local folder=(unwindfuzz-*/)
	equal "$(dpkg-parsechangelog -l "${folder[0]}debian/changelog" -S Version)" "$(unwindfuzz --version | cut -d ' ' -f 2)"
	mkdir "${folder[0]}build" && touch "${folder[0]}build/junk.o"
	expect 0 make -s -C "${folder[0]}" BUILD=build dist
	same first/*.tar.gz "${folder[0]}"build/*.tar.gz
	expect 0 make -n -C "${folder[0]}" BUILD=build install prefix="$PWD/prefix"
}

test_the_package_and_the_dockerfile_name_every_library_of_the_program() {
	# shellcheck disable=SC2016 # make expands it
	for library in $(run_make --eval='libs: ; @echo $(filter-out -lstdc++ -lm -lpthread,$(filter -l%,$(LIBS)))' libs); do
		echo "*/$(basename "$(cc -print-file-name="lib${library#-l}.so" | grep / || echo "lib${library#-l}.a")")"
	done >patterns
	xargs dpkg -S <patterns | grep -F "/$(cc -dumpmachine)/lib" | cut -d : -f 1 | sort -u >packages
	has packages libdw-dev
	while read -r package; do
		has "$ROOT/debian/control" " $package\b"
		has "$ROOT/examples/clusterfuzzlite/Dockerfile" " $package\b"
	done <packages
}

test_deps_without_apt_says_what_to_install() {
	mkdir bin
	for tool in make sed find uname; do
		ln -s "$(command -v "$tool")" bin/
	done
	expect 0 env PATH="$PWD/bin" make -s -C "$ROOT" BUILD="$BUILD" deps
	has err '^This system has no apt'
	has err "^  .*LLVM's libunwind.* \(in Debian: libunwind-dev libunwind-x.y libipt-dev\)$"
	lacks err 'cmocka'
}

# The real clang, with its runtimes moved to where Fedora has them.
test_clangs_runtimes_are_found_in_a_folder_for_each_target() {
	local folder name
	folder=$PWD/resources/lib/$(clang -print-target-triple)
	mkdir -p "$folder"
	for name in fuzzer_no_main.a asan.so; do
		ln -s "$(clang -print-file-name="libclang_rt.${name/./-$(uname -m).}")" "$folder/libclang_rt.$name"
	done
	printf '#!/bin/sh\nexec clang -resource-dir "%s" "$@"\n' "$PWD/resources" >moved-clang
	chmod +x moved-clang
	# shellcheck disable=SC2016 # make expands it
	[ "$(run_make CLANG="$PWD/moved-clang" --eval='where: ; @echo $(LIBFUZZER)' where)" -ef "$folder/libclang_rt.fuzzer_no_main.a" ]
	clang -fsanitize=address -shared -fPIC -I"$ROOT/include" "$ROOT/examples/callback_target.c" -o plugin.so
	sample_case
	UNWINDFUZZ_CLANG=$PWD/moved-clang unwindfuzz replay -t ./plugin.so --json sample.uwf >out || true
	holds '.[0].frames | length > 1'
}
