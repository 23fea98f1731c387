sheaf_library(core sheaf_broker)
