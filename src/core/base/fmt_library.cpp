// Debian ships fmt as a shared library only. Compiling it once here lets the binary link statically, while every
// other file includes just the light <fmt/core.h>.
#include <fmt/format-inl.h>

template void fmt::detail::vformat_to(fmt::detail::buffer<char>&, fmt::string_view, fmt::format_args,
                                      fmt::detail::locale_ref);
template fmt::detail::thousands_sep_result<char> fmt::detail::thousands_sep_impl(fmt::detail::locale_ref);
template char fmt::detail::decimal_point_impl(fmt::detail::locale_ref);
