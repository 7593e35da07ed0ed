file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} data/* examples/* export/*.py
     lessons/*)
foreach(file IN LISTS files)
  configure_file(${file} ${PROJECT_BINARY_DIR}/${NOISEFLOOR_RESOURCE_DIR}/${file} COPYONLY)
endforeach()
install(DIRECTORY data examples export lessons DESTINATION ${NOISEFLOOR_RESOURCE_DIR})

# The manual, for the Help menu.
file(GLOB_RECURSE pages CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/docs/*)
foreach(page README.md CHANGELOG.md ${pages})
  configure_file(${PROJECT_SOURCE_DIR}/${page} ${PROJECT_BINARY_DIR}/${NOISEFLOOR_RESOURCE_DIR}/${page} COPYONLY)
endforeach()
install(DIRECTORY ../docs DESTINATION ${NOISEFLOOR_RESOURCE_DIR})
install(FILES ../README.md ../CHANGELOG.md DESTINATION ${NOISEFLOOR_RESOURCE_DIR})
