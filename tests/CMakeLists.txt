find_package(GTest CONFIG REQUIRED)
find_library(RAPIDCHECK rapidcheck REQUIRED)

# The tests mirror src/. Those in e2e/ drive the real programs, and pytest runs them.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
list(TRANSFORM sources REPLACE "/.*" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
foreach(folder ${folders})
  sheaf_test(${folder} ${RAPIDCHECK})
endforeach()

add_dependencies(exec_test sheaf-keeper)
target_link_libraries(core_test PRIVATE sheaf_store)
