#!/bin/sh
# Builds FOLDER/vjpcheck.deb: deb.sh FOLDER [MESON_OPTION...]
set -eu
cd "$(dirname "$0")/../.."
umask 022
build=$1
shift
test -f "$build/build.ninja" || meson setup "$build" --prefix=/usr -Dtests=disabled "$@"
cd "$build"
rm -rf debian
root=$PWD/debian/vjpcheck
meson install --quiet --strip --destdir "$root"
gzip -9n "$root/usr/share/man/man1/vjpcheck.1"
mkdir "$root/DEBIAN"
: >debian/control # dpkg-shlibdeps insists on one
depends=$(dpkg-shlibdeps -O "$root/usr/bin/vjpcheck")
echo "activate-noawait ldconfig" >"$root/DEBIAN/triggers"
cat >"$root/DEBIAN/control" <<END
Package: vjpcheck
Version: $(./vjpcheck --version | cut -d ' ' -f 2)
Architecture: $(dpkg --print-architecture)
Maintainer: ${DEB_MAINTAINER:-local build}
Depends: ${depends#*=}, libopenblas0-openmp
Section: devel
Priority: optional
Description: gradient checker for backward graphs and kernels
 Checks that a backward computes the gradient of its forward.
END
dpkg-deb --root-owner-group --build "$root" vjpcheck.deb
