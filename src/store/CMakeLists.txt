sheaf_library(store sheaf_model sheaf_sqlite)
