file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} data/* examples/* export/*.py
     lessons/*)
foreach(file IN LISTS files)
  configure_file(${file} ${PROJECT_BINARY_DIR}/${NOISEFLOOR_RESOURCE_DIR}/${file} COPYONLY)
endforeach()
install(DIRECTORY data examples export lessons DESTINATION ${NOISEFLOOR_RESOURCE_DIR})
