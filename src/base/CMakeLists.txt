sheaf_library(base Boost::json fmt::fmt tl::expected OpenSSL::Crypto)
target_compile_definitions(sheaf_base PUBLIC SHEAF_VERSION="${PROJECT_VERSION}")
