# `cmake --install` gives two components: runtime, which package.py bundles, and development.
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/noisefloor)
install(FILES completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
        RENAME noisefloor-cli)
if(NOISEFLOOR_GUI AND UNIX AND NOT APPLE)
  install(FILES noisefloor.desktop DESTINATION ${CMAKE_INSTALL_DATADIR}/applications)
  install(FILES noisefloor.metainfo.xml DESTINATION ${CMAKE_INSTALL_DATADIR}/metainfo
          RENAME org.noisefloor.Noisefloor.metainfo.xml)
  install(FILES noisefloor.mime.xml DESTINATION ${CMAKE_INSTALL_DATADIR}/mime/packages RENAME noisefloor.xml)
  install(FILES ${PROJECT_SOURCE_DIR}/resources/icons/noisefloor.svg
          DESTINATION ${CMAKE_INSTALL_DATADIR}/icons/hicolor/scalable/apps)
endif()

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Noisefloor)
write_basic_package_version_file(NoisefloorConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT NoisefloorTargets NAMESPACE Noisefloor:: DESTINATION ${package_folder} COMPONENT development)
install(FILES NoisefloorConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/NoisefloorConfigVersion.cmake
        DESTINATION ${package_folder} COMPONENT development)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/noisefloor TYPE INCLUDE COMPONENT development)

if(NOISEFLOOR_CPACK)
  include(Packages.cmake)
endif()
