sheaf_library(formats sheaf_classad sheaf_model tomlplusplus::tomlplusplus)
