# CPack's settings for Windows and macOS; package.py makes the packages for Linux.
if(WIN32)
  set(CPACK_GENERATOR NSIS ZIP)
  set(CPACK_PACKAGE_INSTALL_DIRECTORY Noisefloor)
  set(CPACK_PACKAGE_EXECUTABLES noisefloor Noisefloor)
  set(CPACK_NSIS_ENABLE_UNINSTALL_BEFORE_INSTALL ON)
  set(CPACK_NSIS_MANIFEST_DPI_AWARE ON)
  include(InstallRequiredSystemLibraries)
  # windeployqt brings only Qt. LibTorch opens some of its libraries at run time, so all are taken.
  file(GLOB torch_libraries ${TORCH_INSTALL_PREFIX}/lib/*.dll)
  install(FILES ${torch_libraries} TYPE BIN)
  list(TRANSFORM CMAKE_PREFIX_PATH APPEND /bin OUTPUT_VARIABLE library_folders)
  install(TARGETS noisefloor_accounting noisefloor_engine RUNTIME_DEPENDENCY_SET libraries RUNTIME ARCHIVE COMPONENT development)
  install(RUNTIME_DEPENDENCY_SET libraries DIRECTORIES ${library_folders} ${TORCH_INSTALL_PREFIX}/lib
          PRE_EXCLUDE_REGEXES "^api-ms-" "^ext-ms-" POST_EXCLUDE_REGEXES "[Ss]ystem32")
  set(deployed "${CMAKE_INSTALL_BINDIR}/noisefloor.exe")
else()
  set(CPACK_GENERATOR DragNDrop)
  configure_file(Info.plist.in Info.plist)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/Info.plist DESTINATION Noisefloor.app/Contents)
  # macdeployqt brings every library that these need.
  set(deployed "Noisefloor.app ADDITIONAL_EXECUTABLES ${CMAKE_INSTALL_BINDIR}/noisefloor-cli")
endif()
qt_generate_deploy_script(TARGET noisefloor OUTPUT_SCRIPT deploy_script
                          CONTENT "qt_deploy_runtime_dependencies(EXECUTABLE ${deployed} GENERATE_QT_CONF)")
install(SCRIPT ${deploy_script})

set(CPACK_PACKAGE_VENDOR "The Noisefloor maintainers")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} Noisefloor runtime /)
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
