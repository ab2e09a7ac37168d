# Builds the examples against an installed Pleach:
#
#     cmake -S examples -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.18)
project(pleach-examples LANGUAGES C CXX)

find_package(pleach 0.1 REQUIRED)

option(LINK_STATIC "Link Pleach's static library" OFF)
if(LINK_STATIC)
    link_libraries(pleach::static)
else()
    link_libraries(pleach::pleach)
endif()

add_executable(parse-c parse.c)
add_executable(parse-cpp parse.cpp)
target_compile_features(parse-cpp PRIVATE cxx_std_17)
