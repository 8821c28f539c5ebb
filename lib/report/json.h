#pragma once

// Reports for programs: one JSON document each, as schemas/COMMAND_report.schema.json describes. Bytes that
// are not UTF-8 become U+FFFD.

#include <string>

#include "report/reports.h"

namespace leapp {

std::string json_report(const TraceReport& report);
std::string json_report(const PruneFileReport& report);
std::string json_report(const ExportReport& report);
std::string json_report(const ValidateReport& report);
std::string json_report(const ReplayReport& report);
std::string json_report(const ProfileReport& report);
std::string json_report(const InspectReport& report);
std::string json_report(const DoctorReport& report);
std::string json_report(const CacheReport& report);
std::string json_report(const FailureReport& report);

}  // namespace leapp
