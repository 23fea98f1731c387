sheaf_library(sched sheaf_model)
