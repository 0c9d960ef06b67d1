# shellcheck shell=bash

# in_machine COMMAND...: as root there. Whatever it starts ends with it.
in_machine() {
	# shellcheck disable=SC2016 # for the inner shell
	unshare --pid --fork --kill-child --mount-proc="$PWD/machine/proc" sh -ec '
		mount --rbind /dev machine/dev
		mount --rbind /sys machine/sys
		mount --bind "$0" machine/var/cache/apt/archives
		mount --rbind machine machine
		cd machine
		pivot_root . mnt
		umount -l mnt
		exec env -i PATH=/usr/sbin:/usr/bin "$@"' "$PACKAGE_CACHE" "$@"
}

# Prints the README's shell blocks as one script, in which status 1 from unwindfuzz means findings.
readme_script() {
	cat <<-'END'
		set -e
		cd unwindfuzz
		unwindfuzz() { command unwindfuzz "$@" || [ $? = 1 ]; }
	END
	awk '/^```/ { is_shell = $0 == "```sh"; next } is_shell' "$ROOT/README.md"
}

# use_cache_of SUITE: downloaded packages are kept between runs, and nothing else is. apt locks the
# folder, so trees that are made at the same time cannot share one.
use_cache_of() {
	PACKAGE_CACHE=$BUILD-debian/$1
	mkdir -p "$PACKAGE_CACHE/partial"
}

# Gives the tree what the README asks for, and a user who may use sudo.
prepare_machine() {
	# It reaches the packages as this machine does.
	cp /etc/hosts machine/etc/
	{
		apt-config dump --no-empty Acquire::http Acquire::Check-Date Acquire::Check-Valid-Until
		echo 'Acquire::Languages "none";'
	} >machine/etc/apt/apt.conf
	printf '#!/bin/sh\nexit 101\n' >machine/usr/sbin/policy-rc.d
	chmod +x machine/usr/sbin/policy-rc.d
	# As in Debian's slim container images.
	printf '%s\n' force-unsafe-io path-exclude=/usr/share/{doc,info,locale}/\* \
		'path-exclude=/usr/share/man/*/*' >machine/etc/dpkg/dpkg.cfg.d/slim
	expect 0 in_machine apt-get update
	expect 0 in_machine apt-get install -y --no-install-recommends make sudo git
	echo 'user ALL=(ALL) NOPASSWD: ALL' >machine/etc/sudoers.d/user
	expect 0 in_machine useradd -m -s /bin/bash user
}

# readme_works_on SUITE
readme_works_on() {
	[ "$(id -u)" = 0 ] || skip "debootstrap needs root"
	use_cache_of "$1"
	expect 0 /usr/sbin/debootstrap --variant=minbase --cache-dir="$PACKAGE_CACHE" "$1" machine
	prepare_machine
	git clone -q "$ROOT" machine/home/user/unwindfuzz
	git -C "$ROOT" diff HEAD | git -C machine/home/user/unwindfuzz apply --allow-empty --index
	readme_script >machine/home/user/readme.sh
	expect 0 in_machine chown -R user: /home/user
	expect 0 in_machine su - user -c "MAKEFLAGS=-j$(nproc) bash readme.sh"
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
