# The archive, because one more shared library would slow every start of the client.
find_library(PCRE2 NAMES libpcre2-8.a pcre2-8 REQUIRED)
sheaf_library(classad sheaf_base ${PCRE2})
