# What the tap and `leapp validate` share.
leapp_library(channel SOURCES channel.cpp message.cpp DEPENDS program)

leapp_guest_library(leapp_tap
  EXPORTS exports.map
  SOURCES port_reader.cpp tap.cpp
  DEPENDS annotate channel cuda)
# The open calls and the channel's mapping last as long as the process.
target_link_options(leapp_tap PRIVATE LINKER:-z,nodelete)
