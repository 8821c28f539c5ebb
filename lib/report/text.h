#pragma once

// Reports for people: whole lines, with no control character but the line break.

#include <string>

#include "report/reports.h"

namespace leapp {

std::string text_report(const TraceReport& report);
std::string text_report(const PruneFileReport& report);
std::string text_report(const ExportReport& report);
std::string text_report(const ValidateReport& report);
std::string text_report(const ReplayReport& report);
std::string text_report(const ProfileReport& report);
std::string text_report(const InspectReport& report);
std::string text_report(const DoctorReport& report);
std::string text_report(const CacheReport& report);

}  // namespace leapp
