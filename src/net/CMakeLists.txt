sheaf_library(net sheaf_base Boost::url Threads::Threads)
