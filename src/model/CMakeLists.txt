sheaf_library(model sheaf_base)
