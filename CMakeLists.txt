# Builds the static and the shared library with Cargo, and installs them with the headers, a
# pkg-config file and a CMake package. See docs/install.md.
cmake_minimum_required(VERSION 3.18)

file(STRINGS Cargo.toml version REGEX "^version = " LIMIT_COUNT 1)
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version}")
project(pleach VERSION ${version} DESCRIPTION "A fast constituency parser" LANGUAGES C)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS Cargo.toml include/pleach.h)

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
include(cmake/rust-target.cmake)

find_program(PLEACH_CARGO cargo PATHS "$ENV{HOME}/.cargo/bin" REQUIRED)
find_program(PLEACH_RUSTC rustc PATHS "$ENV{HOME}/.cargo/bin" REQUIRED)
execute_process(COMMAND "${PLEACH_RUSTC}" --print host-tuple
    OUTPUT_VARIABLE host OUTPUT_STRIP_TRAILING_WHITESPACE)

option(PLEACH_ENGLISH "Bundle the English grammar" ON)
option(PLEACH_QUERY "Add tree search with Tregex patterns" OFF)
option(PLEACH_INDUCE "Add DIORA models and re-estimation" OFF)
set(PLEACH_PROFILE release CACHE STRING "The Cargo profile")
set(PLEACH_RUST_TARGET "" CACHE STRING "The Rust target; empty for that of the C toolchain")
set(PLEACH_TARGET_DIR "${PROJECT_BINARY_DIR}/cargo" CACHE PATH "Cargo's target directory")

if(NOT PLEACH_RUST_TARGET)
    pleach_find_rust_target(PLEACH_RUST_TARGET "${host}")
endif()
if(NOT PLEACH_RUST_TARGET)
    message(FATAL_ERROR "No single Rust target is known for CMAKE_SYSTEM_NAME '${CMAKE_SYSTEM_NAME}', "
        "CMAKE_SYSTEM_PROCESSOR '${CMAKE_SYSTEM_PROCESSOR}' and CMAKE_OSX_ARCHITECTURES "
        "'${CMAKE_OSX_ARCHITECTURES}'. Set PLEACH_RUST_TARGET to one of `rustc --print target-list`.")
elseif(PLEACH_RUST_TARGET MATCHES "^wasm")
    message(FATAL_ERROR "PLEACH_RUST_TARGET '${PLEACH_RUST_TARGET}' has no shared libraries. "
        "Build the module with Cargo: see WebAssembly in docs/targets.md.")
endif()
message(STATUS "Rust target: ${PLEACH_RUST_TARGET}")

# Releases keep the ABI within a major version, and before 1.0 within a minor one.
if(PROJECT_VERSION_MAJOR EQUAL 0)
    set(abi 0.${PROJECT_VERSION_MINOR})
    set(compatibility SameMinorVersion)
else()
    set(abi ${PROJECT_VERSION_MAJOR})
    set(compatibility SameMajorVersion)
endif()

# Cargo's name for the shared library, the file it becomes, and the name that programs load.
set(static_file libpleach.a)
if(WIN32)
    set(cargo_file pleach.dll)
    set(shared_file pleach.dll)
    if(PLEACH_RUST_TARGET MATCHES "msvc$")
        set(static_file pleach.lib)
        set(import_file pleach.dll.lib)
    else()
        set(import_file libpleach.dll.a)
    endif()
elseif(APPLE)
    set(cargo_file libpleach.dylib)
    set(shared_file libpleach.${PROJECT_VERSION}.dylib)
    set(soname libpleach.${abi}.dylib)
    set(load_name @rpath/${soname})
    set(link_flags -Clink-arg=-Wl,-install_name,${load_name}
        -Clink-arg=-Wl,-compatibility_version,${abi},-current_version,${PROJECT_VERSION})
else()
    set(cargo_file libpleach.so)
    set(shared_file libpleach.so.${PROJECT_VERSION})
    set(soname libpleach.so.${abi})
    set(load_name ${soname})
    set(link_flags -Clink-arg=-Wl,-soname,${load_name})
endif()

# Cargo's default linker is the host's.
if(CMAKE_CROSSCOMPILING AND NOT MSVC AND NOT APPLE)
    list(APPEND link_flags "-Clinker=${CMAKE_C_COMPILER}")
    if(CMAKE_C_COMPILER_TARGET AND CMAKE_C_COMPILER_ID MATCHES Clang)
        list(APPEND link_flags "-Clink-arg=--target=${CMAKE_C_COMPILER_TARGET}")
    endif()
    if(CMAKE_SYSROOT)
        list(APPEND link_flags "-Clink-arg=--sysroot=${CMAKE_SYSROOT}")
    endif()
endif()

# The archive has one object for the whole crate, with a section for each function and each model.
# This flag makes the linker drop those that the program does not reach.
if(PLEACH_RUST_TARGET MATCHES "msvc$")
    # /OPT:REF is the default except with /DEBUG, where it would disable incremental linking.
    set(gc_flag "")
elseif(APPLE)
    set(gc_flag -Wl,-dead_strip)
else()
    set(gc_flag -Wl,--gc-sections)
endif()

# The system libraries that static linking needs are those of Rust's standard library.
file(WRITE "${PROJECT_BINARY_DIR}/probe/empty.rs" "")
execute_process(
    COMMAND "${PLEACH_RUSTC}" empty.rs --crate-type staticlib --target "${PLEACH_RUST_TARGET}"
        --color never --print native-static-libs
    WORKING_DIRECTORY "${PROJECT_BINARY_DIR}/probe" ERROR_VARIABLE notes)
file(REMOVE_RECURSE "${PROJECT_BINARY_DIR}/probe")
if(NOT notes MATCHES "native-static-libs: ([^\r\n]*)")
    message(FATAL_ERROR "rustc cannot build for '${PLEACH_RUST_TARGET}':\n${notes}")
endif()
string(REPLACE " " ";" system_libraries "${CMAKE_MATCH_1}")
# The C compiler adds its own runtime, in the static or the shared form as the program needs.
list(FILTER system_libraries EXCLUDE REGEX "^(-lc|-lgcc_s|-lSystem|/defaultlib:.*)$")

# The installed header defines the feature macros, so that programs need no flags to match the library.
file(READ include/pleach.h header)
if(PLEACH_ENGLISH)
    set(features --features english)
else()
    string(REPLACE "#define PLEACH_H\n" "#define PLEACH_H\n\n#define PLEACH_NO_ENGLISH 1\n"
        header "${header}")
endif()
if(PLEACH_QUERY)
    list(APPEND features --features query)
    string(REPLACE "#define PLEACH_H\n" "#define PLEACH_H\n\n#define PLEACH_HAS_QUERY 1\n"
        header "${header}")
endif()
if(PLEACH_INDUCE)
    list(APPEND features --features induce,train)
    string(REPLACE "#define PLEACH_H\n"
        "#define PLEACH_H\n\n#define PLEACH_HAS_INDUCE 1\n#define PLEACH_HAS_TRAIN 1\n"
        header "${header}")
endif()
file(WRITE "${PROJECT_BINARY_DIR}/pleach.h" "${header}")

# `cargo build` creates neither library, so the crate types are given on the command line.
# Link-time optimization removes the parts of dependencies that the C interface does not reach.
string(REGEX REPLACE "^dev$" debug profile_dir "${PLEACH_PROFILE}")
set(built "${PLEACH_TARGET_DIR}/${PLEACH_RUST_TARGET}/${profile_dir}")
add_custom_target(libraries ALL
    COMMAND "${CMAKE_COMMAND}" -E env --unset=MAKEFLAGS
        "${PLEACH_CARGO}" rustc --locked --lib --crate-type staticlib,cdylib
        --no-default-features ${features} --profile "${PLEACH_PROFILE}" --config profile.release.lto=true
        --target "${PLEACH_RUST_TARGET}" --target-dir "${PLEACH_TARGET_DIR}" -- ${link_flags}
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}" USES_TERMINAL VERBATIM)

install(FILES "${built}/${static_file}" TYPE LIB)
if(WIN32)
    set(shared_dir "${CMAKE_INSTALL_BINDIR}")
    install(FILES "${built}/${import_file}" TYPE LIB)
else()
    set(shared_dir "${CMAKE_INSTALL_LIBDIR}")
    file(CREATE_LINK ${shared_file} "${PROJECT_BINARY_DIR}/${soname}" SYMBOLIC)
    file(CREATE_LINK ${soname} "${PROJECT_BINARY_DIR}/${cargo_file}" SYMBOLIC)
    install(FILES "${PROJECT_BINARY_DIR}/${soname}" "${PROJECT_BINARY_DIR}/${cargo_file}" TYPE LIB)
endif()
install(PROGRAMS "${built}/${cargo_file}" DESTINATION "${shared_dir}" RENAME ${shared_file})
install(FILES "${PROJECT_BINARY_DIR}/pleach.h" include/pleach.hpp TYPE INCLUDE)
set(model_dir "${CMAKE_INSTALL_DATADIR}/pleach")
install(DIRECTORY models/ DESTINATION "${model_dir}" FILES_MATCHING PATTERN "*.pleach")
install(FILES LICENSE-APACHE LICENSE-MIT NOTICE models/SOURCES.tsv TYPE DOC)

# Both packages compute the prefix from their own path, so it is relocatable.
foreach(dir PREFIX FULL_INCLUDEDIR FULL_DATADIR)
    file(RELATIVE_PATH pc_${dir} "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_${dir}}")
endforeach()
list(JOIN system_libraries " " pc_system_libraries)
configure_file(cmake/pleach.pc.in pleach.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/pleach.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/pleach")
configure_package_config_file(cmake/pleach-config.cmake.in pleach-config.cmake
    INSTALL_DESTINATION "${package_dir}"
    PATH_VARS CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR shared_dir model_dir NO_SET_AND_CHECK_MACRO)
write_basic_package_version_file(pleach-config-version.cmake COMPATIBILITY ${compatibility})
install(FILES "${PROJECT_BINARY_DIR}/pleach-config.cmake"
    "${PROJECT_BINARY_DIR}/pleach-config-version.cmake" DESTINATION "${package_dir}")
