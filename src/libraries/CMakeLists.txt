# Loading shared libraries is a third of a submit call and a quarter of an idle site's memory, so the
# programs hold their own copies where they can. Debian has no archives of fmt and toml++, and their
# shared builds would bring in the shared libstdc++.
add_library(sheaf_toml STATIC toml.cpp)
target_compile_definitions(sheaf_toml PUBLIC TOML_HEADER_ONLY=0)

# Nor could clang 19 use the shared fmt, one of whose names it mangles differently.
if(fmt_VERSION_MAJOR EQUAL 9)
  add_library(sheaf_fmt STATIC fmt.cpp)
  if(NOT SHEAF_SANITIZE)
    target_link_options(sheaf_fmt INTERFACE -static-libstdc++ -static-libgcc)
  endif()
else()
  add_library(sheaf_fmt INTERFACE)
  target_link_libraries(sheaf_fmt INTERFACE fmt::fmt)
endif()

# Only a program with the property OWN_LIBRARIES has copies of these. The daemons face the network, and
# must get the system's security updates.
find_library(SSL_ARCHIVE NAMES libssl.a ssl REQUIRED)
find_library(CRYPTO_ARCHIVE NAMES libcrypto.a crypto REQUIRED)
set(own $<BOOL:$<TARGET_PROPERTY:OWN_LIBRARIES>>)
add_library(sheaf_openssl INTERFACE)
target_link_libraries(sheaf_openssl INTERFACE
  $<IF:${own},${SSL_ARCHIVE},OpenSSL::SSL> $<IF:${own},${CRYPTO_ARCHIVE},OpenSSL::Crypto>)

find_library(SQLITE_ARCHIVE NAMES libsqlite3.a sqlite3 REQUIRED)
add_library(sheaf_sqlite INTERFACE)
target_link_libraries(sheaf_sqlite INTERFACE $<IF:${own},${SQLITE_ARCHIVE},SQLite::SQLite3>)
