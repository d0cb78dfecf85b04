add_library(fuzz-targets STATIC targets.cpp)
target_link_libraries(fuzz-targets PUBLIC cli)
target_precompile_headers(fuzz-targets REUSE_FROM precompiled_model)

# Without LIFEBOAT_FUZZ it has no coverage to steer by, and is built only so that it cannot rot.
add_executable(fuzzer main.cpp)
target_link_libraries(fuzzer PRIVATE fuzz-targets)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
