add_library(kerf_header INTERFACE)
add_library(kerf::header ALIAS kerf_header)
target_include_directories(kerf_header INTERFACE include)
target_link_libraries(kerf_header INTERFACE DLPack::DLPack)

file(GLOB op_sources CONFIGURE_DEPENDS ops/*/*.cpp)
set(sources ${op_sources})
foreach(folder numeric tensor signature ops generate targets run judge store search report)
  file(GLOB found CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(APPEND sources ${found})
endforeach()
# Objects and not an archive: nothing refers to an op's registration, so a linker would drop it.
add_library(kerf_core OBJECT ${sources})
target_include_directories(kerf_core PUBLIC .)
target_link_libraries(kerf_core PUBLIC
  kerf_header kerf_libfuzzer FFI::FFI MPFR::MPFR Zip::Zip fmt::fmt nlohmann_json::nlohmann_json)
kerf_precompile(kerf_core <fmt/format.h> <fmt/ranges.h> <nlohmann/json.hpp>)
# The oracles count their own roundings, which fused multiply-adds would change.
target_compile_options(kerf_core PUBLIC -ffp-contract=off)
target_compile_definitions(kerf_core PUBLIC KERF_VERSION="${PROJECT_VERSION}")

# Each oracle is compiled for three real types, and its time goes into the primitives that it calls.
# A newer clang refuses a header that was precompiled at another level.
set_source_files_properties(${op_sources} PROPERTIES
  COMPILE_OPTIONS $<$<CONFIG:Release>:-O1> SKIP_PRECOMPILE_HEADERS ON)

# A report that is read is held to its schema.
set(schema ${PROJECT_SOURCE_DIR}/reports/report.schema.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${schema})
file(READ ${schema} schema_text)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/report_schema.h @ONLY CONTENT
  [[inline constexpr char kReportSchema[] = R"schema(@schema_text@)schema";
]])
set_source_files_properties(report/saved_report.cpp PROPERTIES
  INCLUDE_DIRECTORIES ${PROJECT_BINARY_DIR}/generated)

add_subdirectory(targets/native)

# The adapters are scripts, which run from where they are.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/adapters)
foreach(language python node)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/targets/${language}
    ${PROJECT_BINARY_DIR}/adapters/${language} SYMBOLIC)
endforeach()

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
list(FILTER cli_sources EXCLUDE REGEX "/main\\.cpp$")
add_library(kerf_commands OBJECT ${cli_sources})
target_link_libraries(kerf_commands PRIVATE kerf_core CLI11::CLI11 TOML::TOML)
add_executable(kerf cli/main.cpp)
target_link_libraries(kerf PRIVATE kerf_commands kerf_core CLI11::CLI11 TOML::TOML)
set_target_properties(kerf PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
