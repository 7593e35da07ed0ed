file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.h)
add_library(noisefloor_ui STATIC ${sources})
set_target_properties(noisefloor_ui PROPERTIES AUTOMOC ON)
target_link_libraries(noisefloor_ui PUBLIC noisefloor_engine Qt6::Widgets Qt6::Charts Qt6::Svg)
target_precompile_headers(noisefloor_ui PRIVATE <QtWidgets/QtWidgets> <nlohmann/json.hpp> <fmt/format.h>
                          <fmt/ranges.h>)
noisefloor_optimise(noisefloor_ui)
noisefloor_compile_by_folder(noisefloor_ui)
qt_add_resources(noisefloor_ui icons PREFIX / BASE ../resources FILES ../resources/icons/noisefloor.svg)
