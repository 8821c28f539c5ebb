#include <memory>

#include "command.h"
#include "completion_scripts.h"

namespace leapp {

Command completion_command() {
  const auto shell = std::make_shared<std::string>();
  const auto choose = [shell](const std::string& name) { *shell = name; };
  const auto run = [shell](GlobalOptions global, Results& results) {
    if (global.json) throw usage_error("completion", "a script cannot be JSON");
    const auto script = *shell == "bash" ? bash_completion : zsh_completion;
    results.publish_text(script(all_commands(), global_options(global)));
  };
  return {.name = "completion",
          .summary = "Print the script that lets a shell complete leapp's commands and options",
          .example = "source <(leapp completion bash)",
          .options = {choice_option("SHELL", "", {"bash", "zsh"}, choose, "bash or zsh").mandatory()},
          .run = run};
}

}  // namespace leapp
