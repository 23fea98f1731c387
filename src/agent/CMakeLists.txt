sheaf_library(agent sheaf_exec sheaf_formats sheaf_net)
