#include "clouds/aws/settings.hpp"
#include "core/base/find.hpp"
#include "core/base/text.hpp"

namespace lifeboat::aws {
namespace {

std::string_view unquoted(std::string_view text) {
  const bool quoted = text.size() >= 2 && (text.front() == '"' || text.front() == '\'') && text.back() == text.front();
  return quoted ? text.substr(1, text.size() - 2) : text;
}

std::string_view without_comment(std::string_view text) {
  for (const std::string_view start : {" #", " ;", "\t#", "\t;"}) {
    text = text.substr(0, text.find(start));
  }
  return trim(text);
}

std::string_view profile_named_by(std::string_view heading) {
  heading = trim(heading);
  return unquoted(heading.starts_with("profile ") ? trim(heading.substr(8)) : heading);
}

// Returns whether the file has the profile.
Result<bool> read_section(const std::string& path, const std::string& name, Profile& profile) {
  if (!file_exists(path)) {
    return false;
  }
  const auto content = read_file(path);
  RETURN_IF_ERROR(content);
  if (content->contains('\0')) {
    return fail("{} is not UTF-8 text", path);
  }
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  const std::string_view text = std::string_view(*content).substr(content->starts_with(byte_order_mark) ? 3 : 0);
  bool inside = false;
  bool found = false;
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with('[')) {
      inside = profile_named_by(line.substr(1, line.find(']') - 1)) == name;
      found = found || inside;
    } else if (const auto equals = line.find_first_of("=:"); inside && equals != std::string_view::npos) {
      profile[to_lower(trim(line.substr(0, equals)))] = unquoted(without_comment(line.substr(equals + 1)));
    }
  }
  return found;
}

std::string path_from(const Environment& environment, std::string_view variable, std::string_view fallback) {
  std::string path = environment.get(variable);
  set_if_empty(path, fallback);
  return path.starts_with("~/") ? environment.get("HOME") + path.substr(1) : path;
}

}  // namespace

Result<Profile> load_profile(const Environment& environment) {
  const std::string asked = environment.get("AWS_PROFILE");
  Profile profile;
  bool found = false;
  for (const std::string& path : {path_from(environment, "AWS_CONFIG_FILE", "~/.aws/config"),
                                  path_from(environment, "AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials")}) {
    const auto has_it = read_section(path, asked.empty() ? "default" : asked, profile);
    RETURN_IF_ERROR(has_it);
    found = found || *has_it;
  }
  if (!found && !asked.empty()) {
    return fail("AWS_PROFILE names the profile \"{}\", which the shared files lack", excerpt(asked, 60));
  }
  return profile;
}

}  // namespace lifeboat::aws
