# A folder is a target: adding a file to it needs no edit here.

# sheaf_library(NAME DEPENDENCIES...) builds the folder's sources, except main.cpp, as sheaf_NAME.
function(sheaf_library name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(sheaf_${name} STATIC ${sources})
  target_include_directories(sheaf_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(sheaf_${name} PUBLIC ${ARGN})
  set_property(GLOBAL APPEND PROPERTY SHEAF_LIBRARIES $<TARGET_FILE:sheaf_${name}>)
endfunction()

# sheaf_test(NAME) builds tests/NAME as NAME_test, against sheaf_NAME.
function(sheaf_test name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_executable(${name}_test ${sources})
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  # Optimising test code triples its build time and finds nothing.
  target_compile_options(${name}_test PRIVATE -O0)
  target_link_libraries(${name}_test PRIVATE sheaf_${name} GTest::gmock_main ${ARGN})
  add_test(NAME ${name} COMMAND ${name}_test)
endfunction()
