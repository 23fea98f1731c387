sheaf_library(core sheaf_sched)
