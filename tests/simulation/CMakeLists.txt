file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(simulator EXCLUDE_FROM_ALL ${sources})
target_link_libraries(simulator PRIVATE cli)
target_precompile_headers(simulator REUSE_FROM precompiled)
