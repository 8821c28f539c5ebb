#include "completion_scripts.h"

#include <sstream>

#include "base/text.h"

namespace leapp {
namespace {

enum class Value { kNone, kText, kFile, kFolder, kChoice };

/// What the help calls a value says what kind it is.
Value value_of(const Option& option) {
  if (!option.choices.empty()) return Value::kChoice;
  const std::string& name = option.positional() ? option.names : option.value_name;
  if (name.empty()) return Value::kNone;
  if (name == "DIR") return Value::kFolder;
  return name.ends_with("FILE") || name == "TRACE" || name == "MODEL" ? Value::kFile : Value::kText;
}

std::vector<std::string> spellings(const Option& option) {
  std::vector<std::string> names;
  std::istringstream all{option.names};
  for (std::string name; std::getline(all, name, ',');) names.push_back(name);
  return names;
}

std::vector<Option> with(std::vector<Option> options, const std::vector<Option>& more) {
  options.insert(options.end(), more.begin(), more.end());
  return options;
}

const Option kHelp{.names = "-h,--help", .help = "Print the help"};
const Option kVersion{.names = "--version", .help = "Print the version"};

constexpr const char* kBashFunction = R"(
_leapp() {
  local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} command='' program='' options operand kind i
  # bash splits --option=value at the sign.
  if [[ $word == = ]]; then
    word=''
  elif [[ $before == = ]]; then
    before=${COMP_WORDS[COMP_CWORD - 2]}
  fi
  for ((i = 1; i < COMP_CWORD; i++)); do
    if [[ ${COMP_WORDS[i]} == -- ]]; then break; fi
    if [[ -z $command ]] && _leapp_command "${COMP_WORDS[i]}"; then command=${COMP_WORDS[i]}; fi
  done
  _leapp_command "$command"
  if ((i < COMP_CWORD)); then
    kind=file
    if [[ -n $program ]] && ((i + 1 == COMP_CWORD)); then kind=program; fi
  elif ! _leapp_value "$command $before"; then
    kind=$operand
    if [[ $word == -* || -z $kind ]]; then kind="words $options"; fi
  fi
  COMPREPLY=()
  case $kind in
    file) compopt -o default ;;
    folder) compopt -o dirnames ;;
    program) compopt -o filenames && mapfile -t COMPREPLY < <(compgen -c -- "$word") ;;
    words*) mapfile -t COMPREPLY < <(compgen -W "${kind#words}" -- "$word") ;;
  esac
}
complete -F _leapp leapp
)";

std::string bash_kind(const Option& option) {
  switch (value_of(option)) {
    case Value::kFile: return "file";
    case Value::kFolder: return "folder";
    case Value::kChoice: return "words " + joined(option.choices, " ");
    default: return "text";
  }
}

/// The branches of the two `case` statements.
struct BashTables {
  std::string commands;
  std::string values;

  void add(const std::string& command, const std::vector<Option>& options, std::string operand,
           bool program) {
    std::vector<std::string> names;
    for (const Option& option : options) {
      if (option.positional()) {
        operand = bash_kind(option);
        continue;
      }
      for (const std::string& name : spellings(option)) {
        names.push_back(name);
        if (value_of(option) == Value::kNone) continue;
        values += formatted("    '{} {}') kind='{}' ;;\n", command, name, bash_kind(option));
      }
    }
    commands += formatted("    '{}') options='{}' operand='{}'{} ;;\n", command, joined(names, " "), operand,
                          program ? " program=yes" : "");
  }
};

/// For a description within single quotes.
std::string zsh_text(const std::string& text) {
  std::string escaped;
  for (const char next : text) {
    if (std::string_view{"[]:\\$`"}.find(next) != std::string_view::npos) escaped += '\\';
    escaped += next == '\'' ? std::string{"'\\''"} : std::string{next};
  }
  return escaped;
}

std::string zsh_action(const Option& option) {
  switch (value_of(option)) {
    case Value::kFile: return "_files";
    case Value::kFolder: return "_files -/";
    case Value::kChoice: return "(" + joined(option.choices, " ") + ")";
    default: return " ";
  }
}

/// Arguments for `_arguments`, each on a continued line.
std::string zsh_specifications(const std::vector<Option>& options) {
  std::string lines;
  for (const Option& option : options) {
    if (option.positional()) {
      lines += formatted(" \\\n        ':{}:{}'", zsh_text(option.help), zsh_action(option));
      continue;
    }
    const bool flag = value_of(option) == Value::kNone;
    const std::string value =
        flag ? "" : formatted(":{}:{}", zsh_text(option.value_name), zsh_action(option));
    const std::string rules = option.repeats ? "*" : formatted("({})", joined(spellings(option), " "));
    for (const std::string& name : spellings(option)) {
      const char* joint = flag ? "" : name.starts_with("--") ? "=" : "+";
      lines += formatted(" \\\n        '{}{}{}[{}]{}'", rules, name, joint, zsh_text(option.help), value);
    }
  }
  return lines;
}

constexpr const char* kZshProgram = R"(      local separator=${words[(i)--]}
      if ((separator < CURRENT)); then
        shift separator words
        ((CURRENT -= separator))
        _normal
        return
      fi
)";

}  // namespace

std::string bash_completion(const std::vector<Command>& commands, const std::vector<Option>& global) {
  BashTables tables;
  std::string names = "words";
  for (const Command& command : commands) {
    names += " " + command.name;
    tables.add(command.name, with(with(command.options, global), {kHelp}), "",
               command.take_program != nullptr);
  }
  tables.add("", with(global, {kHelp, kVersion}), names, false);
  return formatted(R"(# Written by `leapp completion bash`.
_leapp_command() {{
  case $1 in
{}    *) return 1 ;;
  esac
}}

_leapp_value() {{
  case $1 in
{}    *) return 1 ;;
  esac
}}
{})",
                   tables.commands, tables.values, kBashFunction);
}

std::string zsh_completion(const std::vector<Command>& commands, const std::vector<Option>& global) {
  std::string summaries;
  std::string branches;
  for (const Command& command : commands) {
    summaries += formatted("    '{}:{}'\n", command.name, zsh_text(command.summary));
    branches += formatted("    {})\n{}      _arguments -S{}\n      ;;\n", command.name,
                          command.take_program ? kZshProgram : "",
                          zsh_specifications(with(with(command.options, global), {kHelp})));
  }
  return formatted(R"(#compdef leapp
# Written by `leapp completion zsh`.
_leapp() {{
  local curcontext=$curcontext state state_descr line
  local -A opt_args
  local -a summaries=(
{}  )
  _arguments -C{} \
        ':command:->command' '*::argument:->argument' && return
  [[ $state == command ]] && {{ _describe command summaries; return }}
  [[ $state == argument ]] && case $words[1] in
{}  esac
}}

# This file is either loaded from fpath, or sourced.
if [[ $funcstack[1] == _leapp ]]; then _leapp "$@"; else compdef _leapp leapp; fi
)",
                   summaries, zsh_specifications(with(global, {kHelp, kVersion})), branches);
}

}  // namespace leapp
