find_package(GTest CONFIG REQUIRED)
find_library(RAPIDCHECK rapidcheck REQUIRED)

# Unlike other test code it is optimised, since its speed decides how many seeds can be played.
file(GLOB world CONFIGURE_DEPENDS faults/world/*.cpp)
add_library(sheaf_faults STATIC ${world})
target_include_directories(sheaf_faults PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(sheaf_faults PUBLIC sheaf_agent sheaf_core)

# The other tests mirror src/. Those in e2e/ drive the real programs, and pytest runs them.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
list(TRANSFORM sources REPLACE "/.*" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
foreach(folder ${folders})
  sheaf_test(${folder} ${RAPIDCHECK})
endforeach()

add_subdirectory(fuzz)

add_dependencies(exec_test sheaf-keeper)
target_link_libraries(core_test PRIVATE sheaf_formats sheaf_store)
set_source_files_properties(core/campus.cpp PROPERTIES
  COMPILE_DEFINITIONS SHEAF_EXAMPLES="${PROJECT_SOURCE_DIR}/examples")

set_source_files_properties(site/samples_test.cpp PROPERTIES
  COMPILE_DEFINITIONS SHEAF_SAMPLES="${CMAKE_CURRENT_SOURCE_DIR}/samples")

# The comparison with HTCondor's library is a test of its own, so that ctest shows when it is skipped.
set_source_files_properties(classad/cases.cpp PROPERTIES
  COMPILE_DEFINITIONS SHEAF_TESTS="${CMAKE_CURRENT_SOURCE_DIR}/classad")
set_tests_properties(classad PROPERTIES ENVIRONMENT "GTEST_FILTER=-Reference.*")
add_test(NAME classad_against_htcondor COMMAND classad_test --gtest_filter=Reference.*)
set_tests_properties(classad_against_htcondor PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED")

add_test(NAME unique_symbols COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/unique_symbols.sh ${libraries})
