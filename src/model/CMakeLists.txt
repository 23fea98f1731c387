sheaf_library(model sheaf_classad)
