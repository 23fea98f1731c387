sheaf_library(site sheaf_core sheaf_files sheaf_formats sheaf_net sheaf_store OpenSSL::Crypto)
