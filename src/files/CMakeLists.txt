sheaf_library(files sheaf_formats sheaf_net ${ZSTD})
