kerf_add_plugin(reference COVERAGE SOURCES kernels/plugin.cpp)

kerf_add_plugin(faulty COVERAGE SOURCES
  faulty/elementwise.cpp
  faulty/layer_norm.cpp
  faulty/matmul.cpp
  faulty/max.cpp
  faulty/plugin.cpp
  faulty/random_uniform.cpp
  faulty/scatter_div.cpp
  faulty/softmax.cpp
  faulty/sparse_fill_empty_rows.cpp
  faulty/sparsemax.cpp
  faulty/sum.cpp)

# Both plugins hold the correct kernels, which are compiled once, with the plugins' instrumentation.
add_library(reference_kernels OBJECT
  kernels/elementwise.cpp
  kernels/layer_norm.cpp
  kernels/matmul.cpp
  kernels/max.cpp
  kernels/random_uniform.cpp
  kernels/scatter_div.cpp
  kernels/softmax.cpp
  kernels/sparse_fill_empty_rows.cpp
  kernels/sparsemax.cpp
  kernels/sum.cpp
  kernels/tensors.cpp)
get_target_property(plugin_options reference COMPILE_OPTIONS)
set_target_properties(reference_kernels PROPERTIES
  COMPILE_OPTIONS "${plugin_options}"
  CXX_VISIBILITY_PRESET hidden
  POSITION_INDEPENDENT_CODE ON)
target_include_directories(reference_kernels PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(reference_kernels PUBLIC kerf_header PRIVATE Eigen3::Eigen)

target_link_libraries(reference PRIVATE reference_kernels)
target_link_libraries(faulty PRIVATE reference_kernels)
