#include "workflow/doctor.h"

#include "command.h"

namespace leapp {

Command doctor_command() {
  return {.name = "doctor",
          .summary = "List what is installed and what is missing, with remedies",
          .example = "leapp doctor",
          .run = [](const GlobalOptions&, Results& results) { results.publish(examine_installation()); }};
}

}  // namespace leapp
