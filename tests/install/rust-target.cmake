# Checks the Rust target that each kind of toolchain selects. Run with `cmake -P`.
cmake_minimum_required(VERSION 3.18)
include("${CMAKE_CURRENT_LIST_DIR}/../../cmake/rust-target.cmake")

# Further arguments are NAME=VALUE settings of the toolchain.
function(check_target expected CMAKE_SYSTEM_NAME CMAKE_SYSTEM_PROCESSOR)
    set(CMAKE_CROSSCOMPILING ON)
    set(APPLE OFF)
    foreach(setting IN LISTS ARGN)
        string(REGEX MATCH "^([^=]+)=(.*)$" setting "${setting}")
        string(REPLACE "," ";" ${CMAKE_MATCH_1} "${CMAKE_MATCH_2}")
    endforeach()
    pleach_find_rust_target(actual host)
    if(NOT "${actual}" STREQUAL "${expected}")
        message(SEND_ERROR "${ARGV}: expected '${expected}', got '${actual}'")
    endif()
endfunction()

check_target(host Linux x86_64 CMAKE_CROSSCOMPILING=OFF)
check_target(aarch64-unknown-linux-gnu Linux aarch64 CMAKE_C_COMPILER=/opt/musl/bin/clang)
check_target(aarch64-unknown-linux-musl Linux arm64 CMAKE_C_COMPILER_TARGET=aarch64-linux-musl)
check_target(armv7-unknown-linux-gnueabihf Linux armv7l CMAKE_C_COMPILER=arm-linux-gnueabihf-gcc)
check_target(aarch64-linux-android Android aarch64)
check_target(armv7-linux-androideabi Android armv7-a)
check_target(x86_64-pc-windows-gnu Windows AMD64 CMAKE_C_COMPILER_ID=GNU)
check_target(i686-pc-windows-msvc Windows AMD64 CMAKE_CROSSCOMPILING=OFF MSVC=ON
    CMAKE_C_COMPILER_ARCHITECTURE_ID=X86)
check_target(x86_64-apple-darwin Darwin arm64 CMAKE_CROSSCOMPILING=OFF APPLE=ON
    CMAKE_OSX_ARCHITECTURES=x86_64)
check_target(aarch64-apple-ios-sim iOS "" APPLE=ON CMAKE_OSX_ARCHITECTURES=arm64
    CMAKE_OSX_SYSROOT=iphonesimulator)

# A universal binary, an unknown float ABI, an unknown processor and an unknown system.
check_target("" Darwin arm64 APPLE=ON CMAKE_OSX_ARCHITECTURES=arm64,x86_64)
check_target("" Linux armv7l CMAKE_C_COMPILER=cc)
check_target("" Linux mips)
check_target("" Generic aarch64)
