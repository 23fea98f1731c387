add_executable(sheafd main.cpp)
target_link_libraries(sheafd PRIVATE sheaf_agent sheaf_site)
