kerf_add_plugin(eigen COVERAGE SOURCES eigen.cpp)
target_link_libraries(eigen PRIVATE Eigen3::Eigen)

kerf_add_plugin(libm SOURCES libm.cpp)
# Otherwise the compiler puts its own instructions in place of the library's sqrt.
target_compile_options(libm PRIVATE -fno-builtin)
