cmake_minimum_required(VERSION 3.25)
project(sheaf VERSION 0.1.0 LANGUAGES CXX)

option(SHEAF_WERROR "Treat warnings as errors" OFF)
option(SHEAF_TESTS "Build the unit tests" ON)
option(SHEAF_FUZZ "Build tests/fuzz with libFuzzer, which needs clang" OFF)
set(SHEAF_SANITIZE "" CACHE STRING "A value for -fsanitize=, such as address,undefined")
set(SHEAF_SYSROOT "" CACHE PATH "The older glibc that the tarball's programs are linked against")

include(cmake/toolchain.cmake)
include(cmake/targets.cmake)

find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS json url)
find_package(fmt REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(Python3 3.9 REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(Threads REQUIRED)
find_package(tl-expected REQUIRED)
find_package(tomlplusplus REQUIRED)
# Static if it can be, because each shared library slows the start of the client.
find_library(ZSTD NAMES libzstd.a zstd REQUIRED)
find_library(ZLIB NAMES libz.a z REQUIRED)

# Each library may use only those above it.
add_subdirectory(src/libraries)
foreach(folder base classad model formats sched broker core reports store net files exec porter agent engines site sim daemon cli)
  add_subdirectory(src/${folder})
endforeach()

get_property(libraries GLOBAL PROPERTY SHEAF_LIBRARIES)
add_custom_command(OUTPUT layers.checked
  COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/scripts/check_layers.py ${libraries}
  COMMAND ${CMAKE_COMMAND} -E touch layers.checked
  DEPENDS scripts/check_layers.py ${libraries})
add_custom_target(layers ALL DEPENDS layers.checked)

# Code is most of an idle site's memory, so only the hot paths are built for speed.
foreach(name toml model core formats store net files exec porter agent engines site cli)
  target_compile_options(sheaf_${name} PRIVATE $<$<CONFIG:Release>:-Os>)
endforeach()

add_subdirectory(bench/swarm)
add_subdirectory(packaging)

if(SHEAF_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
