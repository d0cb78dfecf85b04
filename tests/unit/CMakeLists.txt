find_package(GTest REQUIRED)
find_library(rapidcheck_archive rapidcheck REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(unit-tests ${sources})
target_link_libraries(unit-tests PRIVATE cli GTest::gtest_main ${rapidcheck_archive})
target_precompile_headers(unit-tests PRIVATE <gtest/gtest.h> <chrono> <expected> <fmt/core.h> <boost/json/value.hpp>)
