sheaf_library(reports sheaf_model)
