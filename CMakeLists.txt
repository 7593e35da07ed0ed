cmake_minimum_required(VERSION 3.25)
project(Noisefloor VERSION 0.1.0 DESCRIPTION "A workbench for training with differential privacy"
        LANGUAGES CXX)

option(NOISEFLOOR_GUI "Build the window and the tests, which need Qt 6" ON)
option(NOISEFLOOR_MPI "Train on several workers, if MPI is found" ON)
option(NOISEFLOOR_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})

include(GNUInstallDirs)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME runtime)
include(cmake/Options.cmake)
include(cmake/Dependencies.cmake)

add_subdirectory(engine)
if(NOISEFLOOR_GUI)
  add_subdirectory(ui)
endif()
add_subdirectory(app)
add_subdirectory(resources)
add_subdirectory(installer)
if(NOISEFLOOR_GUI AND NOISEFLOOR_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
