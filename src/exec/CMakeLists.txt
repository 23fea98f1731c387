sheaf_library(exec sheaf_model)
