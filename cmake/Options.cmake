# Compiler settings and the layout of the build tree, which mirrors an installation.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_LINK_DEPENDS_NO_SHARED ON)
set(CMAKE_OPTIMIZE_DEPENDENCIES ON)
set(CMAKE_AUTOGEN_ORIGIN_DEPENDS OFF)
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release)
endif()

set(NOISEFLOOR_RESOURCE_DIR ${CMAKE_INSTALL_DATADIR}/noisefloor)
# A DLL lies beside the programs. Folders that are named for the other system are not compiled.
if(WIN32)
  set(NOISEFLOOR_ENGINE_DIR ${CMAKE_INSTALL_BINDIR})
  set(NOISEFLOOR_OTHER_SYSTEM posix)
else()
  set(NOISEFLOOR_ENGINE_DIR ${CMAKE_INSTALL_LIBDIR})
  set(NOISEFLOOR_OTHER_SYSTEM windows)
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR})
file(RELATIVE_PATH libraries_from_programs /${CMAKE_INSTALL_BINDIR} /${CMAKE_INSTALL_LIBDIR})
if(APPLE)
  set(CMAKE_INSTALL_RPATH "@loader_path/${libraries_from_programs}")
else()
  set(CMAKE_INSTALL_RPATH "$ORIGIN/${libraries_from_programs}")
endif()
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

add_library(noisefloor_options INTERFACE)
target_include_directories(noisefloor_options INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_definitions(noisefloor_options INTERFACE QT_NO_KEYWORDS
                           NOISEFLOOR_VERSION="${PROJECT_VERSION}")
if(WIN32)
  set(CMAKE_WINDOWS_EXPORT_ALL_SYMBOLS ON)
  target_compile_definitions(noisefloor_options INTERFACE NOMINMAX _USE_MATH_DEFINES _CRT_SECURE_NO_WARNINGS)
endif()
if(MSVC)
  target_compile_options(noisefloor_options INTERFACE /utf-8 /permissive- /bigobj)
else()
  # Aggregates here have default member values, so leaving a member out is intended.
  target_compile_options(noisefloor_options INTERFACE -Wall -Wextra -Wno-missing-field-initializers)
  string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
endif()

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # Otherwise a shared library's small functions are never inlined.
  target_compile_options(noisefloor_options INTERFACE -fno-semantic-interposition)
endif()

if(NOISEFLOOR_SANITIZER)
  add_compile_options(-fsanitize=${NOISEFLOOR_SANITIZER} -O1 -g1 -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${NOISEFLOOR_SANITIZER})
endif()

# noisefloor_optimise(TARGET [LEVEL]) is for code whose time goes to Qt, to LibTorch or to waiting.
# At the default level, -O1, it compiles in about half the time of -O2. -Og is quicker still.
function(noisefloor_optimise target)
  list(APPEND ARGN -O1)
  list(GET ARGN 0 level)
  if(NOT MSVC)
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:${level}>)
  endif()
endfunction()

# Compiles each folder of a target as one file (a unity build), so that the templates which its
# sources share are instantiated once. A name in an anonymous namespace must be unique in its folder.
function(noisefloor_compile_by_folder target)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP "${group}")
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()
