# shellcheck shell=bash

# in_machine COMMAND...: as root there. Whatever it starts ends with it.
in_machine() {
	unshare --pid --fork --kill-child --mount-proc="$PWD/machine/proc" sh -ec '
		mount --rbind /dev machine/dev
		mount --rbind /sys machine/sys
		mount --rbind machine machine
		cd machine
		pivot_root . mnt
		umount -l mnt
		exec env -i PATH=/usr/sbin:/usr/bin "$@"' - "$@"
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

test_the_readme_works_for_an_ordinary_user_of_a_fresh_debian() {
	[ "$(id -u)" = 0 ] || skip "debootstrap needs root"
	expect 0 /usr/sbin/debootstrap --variant=minbase --include=make,sudo,git bookworm machine
	# It reaches the packages as this machine does.
	cp /etc/hosts machine/etc/
	apt-config dump --no-empty Acquire::http Acquire::Check-Date Acquire::Check-Valid-Until >machine/etc/apt/apt.conf
	printf '#!/bin/sh\nexit 101\n' >machine/usr/sbin/policy-rc.d
	chmod +x machine/usr/sbin/policy-rc.d
	echo force-unsafe-io >machine/etc/dpkg/dpkg.cfg.d/no-sync
	echo 'user ALL=(ALL) NOPASSWD: ALL' >machine/etc/sudoers.d/user
	expect 0 in_machine useradd -m -s /bin/bash user
	git clone -q "$ROOT" machine/home/user/unwindfuzz
	git -C "$ROOT" diff HEAD | git -C machine/home/user/unwindfuzz apply --allow-empty --index
	readme_script >machine/home/user/readme.sh
	expect 0 in_machine chown -R user: /home/user
	expect 0 in_machine su - user -c 'bash readme.sh'
	has out '^The files are in '
	has out '^[1-9][0-9]* passed, 0 failed'
	tail -n 40 out >end
	has end ' crash  libgcc:crash:'
}
