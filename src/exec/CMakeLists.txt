sheaf_library(exec sheaf_model)

# Debian has no static libfmt, so the keeper compiles its share of the libraries for itself.
file(GLOB keeper_sources CONFIGURE_DEPENDS *.cpp containers/*.cpp cradle/*.cpp keeper/*.cpp ranks/*.cpp)
add_executable(sheaf-keeper ${keeper_sources}
  ../base/node_names.cpp ../base/log.cpp ../base/posix.cpp ../base/process.cpp ../base/size.cpp ../base/text.cpp ../base/time.cpp
  ../base/sha256.cpp ../formats/options.cpp ../model/container.cpp ../model/execution.cpp
  ../model/tes.cpp ../model/tes_json.cpp)
target_include_directories(sheaf-keeper PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(sheaf-keeper PRIVATE Boost::json fmt::fmt-header-only tl::expected ${CRYPTO_ARCHIVE})
if(NOT SHEAF_SANITIZE)
  target_link_options(sheaf-keeper PRIVATE -static)
elseif(SHEAF_SANITIZE STREQUAL thread)
  # It has one thread, and the sanitizer's own would stop it from entering a user namespace.
  target_compile_options(sheaf-keeper PRIVATE -fno-sanitize=thread)
  target_link_options(sheaf-keeper PRIVATE -fno-sanitize=thread -static)
endif()
set_source_files_properties(main.cpp PROPERTIES COMPILE_DEFINITIONS SHEAF_VERSION="${PROJECT_VERSION}")
