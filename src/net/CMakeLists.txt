sheaf_library(net sheaf_model Boost::url Threads::Threads)
