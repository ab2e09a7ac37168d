#!/bin/sh
# Builds the C and C++ library and installs it. docs/install.md lists the options.
set -eu

case ${1:--} in
-*)
    echo "usage: $0 PREFIX [-DOPTION=VALUE...]" >&2
    exit 2
    ;;
/*) prefix=$1 ;;
*) prefix=$PWD/$1 ;;
esac
shift

source=$(dirname "$0")
build=${PLEACH_BUILD_DIR:-$source/target/cmake}
# An option given to an earlier run must not carry over to this one.
rm -f "$build/CMakeCache.txt"
cmake -S "$source" -B "$build" -DCMAKE_INSTALL_PREFIX="$prefix" "$@"
cmake --build "$build"
cmake --install "$build"
