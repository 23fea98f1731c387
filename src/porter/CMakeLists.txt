sheaf_library(porter sheaf_exec sheaf_files)
