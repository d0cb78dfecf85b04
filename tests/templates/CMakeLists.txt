add_executable(render-templates main.cpp)
target_link_libraries(render-templates PRIVATE compat)
target_precompile_headers(render-templates REUSE_FROM precompiled_model)
