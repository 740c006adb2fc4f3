# All three plugins hold the correct kernels, which are compiled once, with their instrumentation.
file(GLOB correct_sources CONFIGURE_DEPENDS kernels/*.cpp)
list(FILTER correct_sources EXCLUDE REGEX "/plugin\\.cpp$")
add_library(reference_kernels OBJECT ${correct_sources})
target_include_directories(reference_kernels PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(reference_kernels PUBLIC kerf_header Eigen3::Eigen)
# Quicker to compile than -O3, and these kernels are here to be right.
target_compile_options(reference_kernels PUBLIC $<$<CONFIG:Release>:-O1>)

kerf_add_plugin(reference COVERAGE SOURCES kernels/plugin.cpp)
get_target_property(plugin_options reference COMPILE_OPTIONS)
target_compile_options(reference_kernels PRIVATE ${plugin_options})
set_target_properties(reference_kernels PROPERTIES
  CXX_VISIBILITY_PRESET hidden
  POSITION_INDEPENDENT_CODE ON)
kerf_precompile(reference_kernels kernels/arrays.h)
target_link_libraries(reference PRIVATE reference_kernels)

set(names faulty)
if(KERF_DEVELOPMENT)
  list(APPEND names honest)
endif()
foreach(name ${names})
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  kerf_add_plugin(${name} COVERAGE SOURCES ${sources})
  target_link_libraries(${name} PRIVATE reference_kernels)
  kerf_precompile(${name})
endforeach()

if(NOT KERF_DEVELOPMENT)
  return()
endif()
kerf_add_plugin(deep COVERAGE SOURCES deep/kernels.c)
kerf_add_plugin(deep_uninstrumented SOURCES deep/kernels.c)
kerf_add_plugin(deep_mended SOURCES deep/kernels.c)
target_compile_definitions(deep_mended PRIVATE MENDED)
foreach(name deep deep_uninstrumented deep_mended)
  target_link_libraries(${name} PRIVATE m)
endforeach()
