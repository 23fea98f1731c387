sheaf_library(cli sheaf_classad sheaf_core sheaf_exec sheaf_files sheaf_formats sheaf_net sheaf_reports sheaf_sim)
file(GLOB shims CONFIGURE_DEPENDS shims/*.cpp)
target_sources(sheaf_cli PRIVATE ${shims})

add_executable(sheaf main.cpp)
target_link_libraries(sheaf PRIVATE sheaf_cli)
set_target_properties(sheaf PROPERTIES OWN_LIBRARIES ON)
