kerf_add_plugin(eigen COVERAGE SOURCES eigen.cpp eigen_algebra.cpp eigen_reductions.cpp)
target_link_libraries(eigen PRIVATE Eigen3::Eigen)

kerf_add_plugin(libm SOURCES libm.cpp)
# Otherwise the compiler puts its own instructions in place of the library's sqrt.
target_compile_options(libm PRIVATE -fno-builtin)

set(KERF_DYNET "" CACHE PATH "Where DyNet is installed, to build the dynet target")
set(KERF_DYNET_VERSION unknown CACHE STRING "Its version for reports, which DyNet does not state")
if(KERF_DYNET)
  find_path(KERF_DYNET_INCLUDE_DIR dynet/expr.h PATHS ${KERF_DYNET}/include NO_DEFAULT_PATH REQUIRED)
  find_library(KERF_DYNET_LIBRARY dynet PATHS ${KERF_DYNET}/lib NO_DEFAULT_PATH REQUIRED)
  kerf_add_plugin(dynet SOURCES dynet.cpp)
  target_include_directories(dynet SYSTEM PRIVATE ${KERF_DYNET_INCLUDE_DIR})
  target_link_libraries(dynet PRIVATE ${KERF_DYNET_LIBRARY} Eigen3::Eigen)
  target_compile_definitions(dynet PRIVATE
    KERF_HAS_DYNET KERF_DYNET_VERSION="${KERF_DYNET_VERSION}")
endif()
