#!/bin/sh
# Installs each named program that is missing: from Debian, or from conda-forge into $ONESOURCE_TOOLS.
set -eu
umask 022

# update_debian PACKAGE refreshes the package lists, and sets $sudo.
update_debian() {
	echo "Installing $1 from Debian." >&2
	if ! command -v apt-get >/dev/null; then
		echo "This machine has no apt-get. Install $1 manually, and run again." >&2
		exit 1
	fi
	sudo=
	[ "$(id -u)" = 0 ] || sudo=sudo
	$sudo apt-get update -qq
}

# install_debian PACKAGE
install_debian() {
	update_debian "$1"
	$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$1" >/dev/null
}

create_tools_directory() {
	mkdir -p "$ONESOURCE_TOOLS"
	if [ ! -O "$ONESOURCE_TOOLS" ]; then
		echo "$ONESOURCE_TOOLS is owned by another user. Set ONESOURCE_TOOLS to another directory." >&2
		exit 1
	fi
}

# install_promtool unpacks promtool into $ONESOURCE_TOOLS/promtool. Debian 12 has it only in the package prometheus,
# whose installation would start a server.
install_promtool() {
	create_tools_directory
	[ -x "$ONESOURCE_TOOLS/promtool/usr/bin/promtool" ] && return
	update_debian promtool
	package=promtool
	apt-cache show promtool 2>/dev/null | grep -q . || package=prometheus
	mkdir -p "$ONESOURCE_TOOLS/promtool"
	(
		cd "$ONESOURCE_TOOLS/promtool"
		apt-get download -qq "$package"
		dpkg-deb --fsys-tarfile ./*.deb | tar -x ./usr/bin/promtool
		rm ./*.deb
	)
}

# install_conda DIRECTORY PROGRAM PACKAGE...
install_conda() {
	[ -x "$ONESOURCE_TOOLS/$1/bin/$2" ] && [ -O "$ONESOURCE_TOOLS" ] && return
	if ! command -v micromamba >/dev/null; then
		echo "$3 comes from conda-forge. Install micromamba, and run again." >&2
		exit 1
	fi
	create_tools_directory
	echo "Installing $3 from conda-forge into $ONESOURCE_TOOLS/$1." >&2
	prefix=$ONESOURCE_TOOLS/$1
	shift 2
	micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$@" >/dev/null
}

# has_program NAME... succeeds if any NAME is an executable.
has_program() {
	for program; do
		command -v "$program" >/dev/null && return
	done
	return 1
}

for name; do
	case $name in
	postgresql) has_program initdb /usr/lib/postgresql/*/bin/initdb || install_debian postgresql ;;
	mariadb) has_program mariadbd /usr/sbin/mariadbd || install_debian mariadb-server ;;
	python) has_program python3 || install_debian python3 ;;
	pgcopydb) has_program pgcopydb || install_debian pgcopydb ;;
	promtool) has_program promtool || install_promtool ;;
	pg12) install_conda pg12 initdb postgresql=12 tzdata ;;
	pg18) install_conda pg18 initdb postgresql=18 ;;
	mysql) install_conda mysql mysqld mysql-server=9.6 ;;
	mysql8.0) install_conda mysql8.0 mysqld mysql-server=8.0 ;;
	mysql8.4) install_conda mysql8.4 mysqld mysql-server=8.4 ;;
	opensearch) install_conda opensearch opensearch opensearch=3.5 ;;
	opensearch2) install_conda opensearch2 opensearch opensearch=2.19 openjdk=21 ;;
	esac
done
