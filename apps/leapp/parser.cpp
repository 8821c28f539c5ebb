// CLI11 sorts the words into options and writes the help. Values are converted here, after it has finished
// or failed, as its own callbacks stop at the first mistake.

#include "parser.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <stdexcept>

#include "base/text.h"

namespace leapp {
namespace {

constexpr size_t kColumnWidth = 28;

constexpr const char* kDescription =
    "Records a region of a CUDA program, prunes it, packs it into an ONNX node and replays it.\n";

constexpr const char* kFooter = R"(Example:
  leapp trace -- python policy.py | leapp prune --keep action | leapp export-onnx -o policy.onnx

Exit codes:
  0    success
  1    outputs differ
  2    bad usage or a bad file
  3    the program cannot be exported faithfully
  4    no usable GPU, driver or CUPTI
  5    the traced program failed
  130  interrupted)";

/// CLI11 never sees the words after `--`, so it cannot know that they belong in the usage line.
class ProgramFormatter : public CLI::Formatter {
 public:
  explicit ProgramFormatter(const Option* file) : file_(file != nullptr ? file->names : "") {
    column_width(kColumnWidth);
  }

  std::string make_usage(const CLI::App* /*app*/, std::string name) const override {
    if (file_.empty()) return formatted("Usage: {} [OPTIONS] -- PROGRAM [ARGUMENTS...]\n", name);
    return formatted("Usage: {} [OPTIONS] [{}] [-- PROGRAM [ARGUMENTS...]]\n", name, file_);
  }

 private:
  std::string file_;
};

const Option* positional_of(const Command& command) {
  const auto found = std::ranges::find_if(command.options, &Option::positional);
  return found != command.options.end() ? &*found : nullptr;
}

/// The options of one CLI11 parser.
class OptionSet {
 public:
  explicit OptionSet(CLI::App* app) : app_(app) {}

  void declare(const std::vector<Option>& options) {
    for (const Option& option : options) {
      CLI::Option* declared = nullptr;
      if (option.value_name.empty() && !option.positional()) {
        declared = app_->add_flag(option.names)->disable_flag_override();
      } else {
        // With extra arguments allowed, `--keep a t.leapp` would swallow the file and `[1,2]` be split.
        declared = app_->add_option(option.names)->type_name(option.value_name)->allow_extra_args(false);
        declared->take_all();
      }
      declared->description(option.required ? option.help + " (required)" : option.help);
      options_.emplace_back(option, declared);
    }
  }

  const CLI::App& app() const { return *app_; }

  /// Sets every option that was given, and adds what is wrong to `mistakes`.
  void apply(std::vector<std::string>& operands, std::vector<std::string>& mistakes) const {
    for (const auto& [option, declared] : options_) {
      std::vector<std::string> values = declared->results();
      if (option.positional() && values.empty() && !operands.empty()) {
        values.push_back(operands.front());
        operands.erase(operands.begin());
      }
      const std::string name = declared->get_name();
      if (values.empty() && option.required) mistakes.push_back(name + " is required");
      if (values.size() > 1 && !option.repeats && !option.value_name.empty()) {
        mistakes.push_back(name + " was given more than once");
      }
      for (const std::string& other : option.excludes) {
        if (values.empty() || app_->count(other) == 0) continue;
        mistakes.push_back(formatted("{} cannot be used with {}", name, other));
      }
      for (const std::string& value : values) {
        try {
          option.set(value);
        } catch (const std::invalid_argument& expected) {
          mistakes.push_back(formatted("{} takes {}, not '{}'", name, expected.what(), value));
        }
      }
    }
  }

 private:
  CLI::App* app_;
  std::vector<std::pair<Option, CLI::Option*>> options_;
};

/// Removes and returns what follows `--`, which CLI11 would reinterpret.
std::vector<std::string> split_off_operands(std::vector<std::string>& words) {
  const auto separator = std::ranges::find(words, "--");
  if (separator == words.end()) return {};
  std::vector<std::string> operands{separator + 1, words.end()};
  words.erase(separator, words.end());
  return operands;
}

std::string unexpected(const std::string& word, const Command* command) {
  if (word.size() > 1 && word.starts_with('-')) return formatted("there is no option '{}'", word);
  if (command == nullptr) return formatted("there is no command '{}'", word);
  if (command->take_program) return formatted("'{}' is unexpected: put -- before the program", word);
  return formatted("'{}' is one argument too many", word);
}

/// Sets the command's options, and gives it the operands that are a program.
void apply_command(const Command& command, const OptionSet& options, bool has_separator,
                   std::vector<std::string>& operands, std::vector<std::string>& mistakes) {
  // An unset shell variable in the program's place must not turn the command into one that runs no program.
  if (command.take_program && positional_of(command) != nullptr && has_separator && operands.empty())
    mistakes.emplace_back("there is no program after --");
  std::vector<std::string> none;
  options.apply(command.take_program && operands.size() > 1 ? none : operands, mistakes);
  if (command.take_program) command.take_program(std::exchange(operands, {}));
}

}  // namespace

Invocation parse_command_line(std::vector<std::string> words, const std::vector<Command>& commands) {
  Invocation invocation;
  CLI::App app{kDescription, "leapp"};
  app.allow_extras()->require_subcommand(0, 1)->get_formatter()->column_width(kColumnWidth);
  app.footer(kFooter);
  const CLI::Option* version = app.add_flag("--version")->description("Print the version");
  OptionSet leading{&app};
  leading.declare(global_options(invocation.global));
  std::vector<OptionSet> sets;
  for (const Command& command : commands) {
    CLI::App* subcommand = app.add_subcommand(command.name, command.summary);
    subcommand->footer("Example:\n  " + command.example);
    if (command.take_program)
      subcommand->formatter(std::make_shared<ProgramFormatter>(positional_of(command)));
    OptionSet& set = sets.emplace_back(subcommand);
    set.declare(command.options);
    set.declare(global_options(invocation.global));
  }

  const bool has_separator = std::ranges::count(words, "--") != 0;
  std::vector<std::string> operands = split_off_operands(words);
  std::vector<std::string> mistakes;
  try {
    app.parse(std::vector<std::string>{words.rbegin(), words.rend()});
  } catch (const CLI::CallForHelp&) {
    invocation.answer = app.help();
  } catch (const CLI::ParseError& error) {
    mistakes.emplace_back(error.what());
  }
  if (version->count() > 0) invocation.answer = "leapp " LEAPP_VERSION "\n";

  const auto chosen = std::ranges::find_if(sets, [](const OptionSet& set) { return set.app().parsed(); });
  if (chosen != sets.end()) invocation.command = &commands.at(chosen - sets.begin());
  const Command* command = invocation.command;
  for (const std::string& word : app.remaining(true)) mistakes.push_back(unexpected(word, command));
  leading.apply(operands, mistakes);
  if (command == nullptr) {
    std::vector<std::string> names(commands.size());
    std::ranges::transform(commands, names.begin(), &Command::name);
    mistakes.push_back("a command is required: " + joined(names));
  } else {
    apply_command(*command, *chosen, has_separator, operands, mistakes);
  }
  for (const std::string& word : operands) mistakes.push_back(unexpected(word, command));
  if (!mistakes.empty()) {
    invocation.problem = usage_error(command != nullptr ? command->name : "", mistakes.front()).problem();
  }
  return invocation;
}

}  // namespace leapp
