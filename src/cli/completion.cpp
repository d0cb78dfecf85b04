
#include <algorithm>
#include <vector>

#include "app/arguments.hpp"
#include "app/process.hpp"
#include "cli/commands.hpp"
#include "kube/paging.hpp"
#include "runtime/task_group.hpp"

namespace lifeboat::cli {
namespace {

using Words = std::vector<std::string>;

Task<Result<ExitCode>> list_nodes(kube::Client& client, Words& names) {
  // A person is waiting at the keyboard.
  co_await within(client.loop(), 2s, kube::list_objects(client, {.path = "/api/v1/nodes"}, [&](JsonView node) {
                    names.push_back(node["metadata"]["name"].text());
                  }));
  co_return ExitCode::Success;
}

Words node_names(std::span<const std::string> words, const Environment& environment) {
  Words names;
  if (const auto settings = app::parse_settings(words, environment, app::for_all)) {
    if (app::Process process(*settings, environment);
        process.client && !process.run(list_nodes(**process.client, names))) {
      names.clear();
    }
  }
  return names;
}

Words flags_of(app::Audience audience) {
  Words flags = {"--help"};
  for (const app::OptionGroup& group : app::option_groups()) {
    for (const app::Option& option :
         group.is_listed_for(audience) ? std::span(group.options) : std::span<const app::Option>()) {
      flags.push_back(fmt::format("--{}", option.name));
    }
  }
  return flags;
}

// Nothing means the names of files.
std::optional<Words> candidates(std::span<const std::string> before, std::string_view last,
                                const Environment& environment) {
  const auto position = app::find_command_word(before);
  const Command* command = position ? find_command(before[*position]) : nullptr;
  const app::Option* awaiting = before.empty() ? nullptr : app::option_awaiting_value(before.back(), app::for_all);
  if (awaiting != nullptr) {
    return awaiting->value_name == "FILE" ? std::nullopt
                                          : std::optional(awaiting->name == "output" ? Words{"json", "wide"} : Words{});
  }
  if (!position) {
    Words names = {"completion", "help", "options", "version"};
    std::ranges::transform(commands(), std::back_inserter(names),
                           [](const Command& each) { return std::string(each.name); });
    return names;
  }
  if (command == nullptr) {
    return before[*position] == "completion" ? Words{"bash", "fish", "zsh"} : Words{};
  }
  return last.starts_with('-') || (command->audience & app::for_node_arguments) == 0 ? flags_of(command->audience)
                                                                                     : node_names(before, environment);
}

}  // namespace

Result<std::string> completion_script(std::string_view shell) {
  if (shell == "bash") {
    return R"sh(_lifeboat() {
  local line=${COMP_LINE:0:COMP_POINT} words
  read -ra words <<<"$line"
  [[ $line == *' ' ]] && words+=('')
  mapfile -t COMPREPLY < <(lifeboat __complete "${words[@]:1}" 2>/dev/null)
  [[ ${COMPREPLY[*]} == :0 ]] && compopt -o default
  [[ ${#COMPREPLY[@]} == 0 ]] || unset 'COMPREPLY[-1]'
}
complete -F _lifeboat lifeboat
)sh";
  }
  if (shell == "zsh") {
    return R"sh(#compdef lifeboat
_lifeboat() {
  local -a found=("${(@f)$(lifeboat __complete "${(@)words[2,CURRENT]}" 2>/dev/null)}")
  if [[ $found[-1] == :0 ]]; then _files; else compadd -- "${(@)found[1,-2]}"; fi
}
if [[ $funcstack[1] == _lifeboat ]]; then _lifeboat; else compdef _lifeboat lifeboat; fi
)sh";
  }
  if (shell == "fish") {
    return R"sh(function __lifeboat
    set -l last (commandline -ct)
    set -l found (lifeboat __complete (commandline -opc)[2..] "$last" 2>/dev/null)
    if test "$found" = :0
        __fish_complete_path "$last"
    else
        string match -v ':*' -- $found
    end
end
complete -c lifeboat -f -a '(__lifeboat)'
)sh";
  }
  return fail("completion takes bash, zsh or fish");
}

std::string complete(std::span<const std::string> words, const Environment& environment) {
  const std::string last = words.empty() ? "" : words.back();
  const auto found = candidates(words.first(words.empty() ? 0 : words.size() - 1), last, environment);
  std::string lines;
  for (const std::string& word : found.value_or(Words{})) {
    lines += word.starts_with(last) ? word + "\n" : "";
  }
  return lines + (found ? ":4\n" : ":0\n");  // With 4, the shell offers no files.
}

}  // namespace lifeboat::cli
