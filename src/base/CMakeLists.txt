sheaf_library(base Boost::json sheaf_fmt sheaf_openssl tl::expected)
target_compile_definitions(sheaf_base PUBLIC SHEAF_VERSION="${PROJECT_VERSION}")
