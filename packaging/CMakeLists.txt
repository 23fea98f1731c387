# What `cmake --install` installs, and the programs of the tarball.
include(GNUInstallDirs)

set(share ${PROJECT_BINARY_DIR}/share)
add_custom_command(OUTPUT ${share}/man/man1/sheaf.1
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${share}
  COMMAND Python3::Interpreter -B -m manuals $<TARGET_FILE_DIR:sheaf> ${share}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  DEPENDS sheaf sheafd sheaf-keeper manuals/__main__.py manuals/completion.py manuals/help.py manuals/pages.py)
add_custom_target(manuals ALL DEPENDS ${share}/man/man1/sheaf.1)

# They find each other by lying in one folder.
install(TARGETS sheaf sheafd sheaf-keeper)
install(DIRECTORY ${share}/ TYPE DATA)
install(FILES ../README.md ../LICENSE TYPE DOC)
install(DIRECTORY ../docs TYPE DOC)
install(DIRECTORY ../examples TYPE DOC USE_SOURCE_PERMISSIONS PATTERN output EXCLUDE PATTERN *.out EXCLUDE)

# A unit names its program in full, and the prefix is known only now.
foreach(daemon site agent)
  install(CODE "
    set(BINDIR \"\${CMAKE_INSTALL_PREFIX}/${CMAKE_INSTALL_BINDIR}\")
    configure_file(\"${CMAKE_CURRENT_SOURCE_DIR}/systemd/sheaf-${daemon}.service.in\"
      \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/lib/systemd/system/sheaf-${daemon}.service\" @ONLY)")
endforeach()

# The same code, linked against an older glibc. Any function that it lacks stops the link.
add_library(old_glibc OBJECT old_glibc.cpp)
if(SHEAF_SYSROOT)
  foreach(pair "sheaf;cli" "sheafd;daemon")
    list(POP_FRONT pair name folder)
    add_executable(portable_${name} EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/src/${folder}/main.cpp)
    target_link_libraries(portable_${name} PRIVATE sheaf_${folder} old_glibc pthread dl)
    target_link_options(portable_${name} PRIVATE
      --sysroot=${SHEAF_SYSROOT} -B${SHEAF_SYSROOT}/usr/lib64 -L${SHEAF_SYSROOT}/usr/lib64)
    set_target_properties(portable_${name} PROPERTIES
      OWN_LIBRARIES ON OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/portable)
  endforeach()
endif()
