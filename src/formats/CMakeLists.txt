sheaf_library(formats sheaf_model tomlplusplus::tomlplusplus)
