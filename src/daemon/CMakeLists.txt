sheaf_library(daemon sheaf_agent sheaf_site)

add_executable(sheafd main.cpp)
target_link_libraries(sheafd PRIVATE sheaf_daemon)

# The kernel maps code 64 KiB at a time, so an idle daemon is smaller if what it runs lies together:
# its libraries first, which then supply the shared templates, and start-up and cold code apart.
target_link_options(sheafd PRIVATE LINKER:-z,keep-text-section-prefix)
foreach(name base agent net exec classad store core sched model formats)
  target_link_options(sheafd PRIVATE $<TARGET_FILE:sheaf_${name}>)
endforeach()
