sheaf_library(site sheaf_agent sheaf_core sheaf_engines sheaf_files sheaf_formats sheaf_net sheaf_reports sheaf_store)

# The portal is bundled by esbuild, and pages.cpp embeds the result.
set(web ${PROJECT_SOURCE_DIR}/web)
set(pages ${CMAKE_CURRENT_BINARY_DIR}/pages)
set(bundle ${pages}/index.html ${pages}/icon.svg ${pages}/portal.js ${pages}/portal.css)
file(GLOB_RECURSE web_sources CONFIGURE_DEPENDS ${web}/src/*)
add_custom_command(OUTPUT ${bundle}
  COMMAND ${PROJECT_SOURCE_DIR}/scripts/install-web.sh
  COMMAND npm run --silent bundle -- --outdir=${pages}
  WORKING_DIRECTORY ${web}
  DEPENDS ${web_sources} ${web}/package-lock.json)
set_source_files_properties(pages.cpp PROPERTIES OBJECT_DEPENDS "${bundle}" COMPILE_OPTIONS -Wa,-I${pages})
