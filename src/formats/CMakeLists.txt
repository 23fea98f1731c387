sheaf_library(formats sheaf_classad sheaf_model sheaf_toml ${ZLIB})
