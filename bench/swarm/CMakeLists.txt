add_executable(sheaf-swarm main.cpp)
target_link_libraries(sheaf-swarm PRIVATE sheaf_formats sheaf_net)
