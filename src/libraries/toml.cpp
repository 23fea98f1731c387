// What libtomlplusplus.so holds, from its headers.

#define TOML_IMPLEMENTATION
#include <toml++/toml.h>
