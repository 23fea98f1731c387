sheaf_library(sim sheaf_core sheaf_formats)
