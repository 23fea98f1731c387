sheaf_library(net sheaf_model Boost::url OpenSSL::SSL Threads::Threads)
