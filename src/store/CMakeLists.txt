sheaf_library(store sheaf_model SQLite::SQLite3)
