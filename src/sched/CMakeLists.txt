sheaf_library(sched sheaf_classad sheaf_model)
