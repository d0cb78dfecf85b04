find_package(GTest REQUIRED)
find_library(rapidcheck_archive rapidcheck REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(unit-tests ${sources})
target_link_libraries(unit-tests PRIVATE fuzz-targets GTest::gtest_main ${rapidcheck_archive})
set_source_files_properties(fuzz_corpus_test.cpp PROPERTIES COMPILE_DEFINITIONS FUZZ_CORPUS="${PROJECT_SOURCE_DIR}/tests/fuzz/corpus")
set_source_files_properties(released_formats_test.cpp PROPERTIES COMPILE_DEFINITIONS RELEASED_FORMATS="${PROJECT_SOURCE_DIR}/tests/released")
target_precompile_headers(unit-tests PRIVATE <gtest/gtest.h> ${library_headers} ${model_headers})
