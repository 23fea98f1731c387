sheaf_library(broker sheaf_sched)
