// Stands in for nvrtc.h: hipRTC, taking NVRTC's options and sources that are still CUDA.
// A source that uses a support header, or a name that one replaces, is compiled with that header,
// which needs the C++ standard headers on the machine where the program runs.
// SPDX-License-Identifier: MIT OR Apache-2.0
#ifndef WAVELIFT_RTC_H
#define WAVELIFT_RTC_H

#include "runtime.h"

#include <hip/hiprtc.h>

#ifndef __cplusplus
#define waveliftRtcCreateProgram hiprtcCreateProgram
#define waveliftRtcCompileProgram hiprtcCompileProgram
#else

#include <sstream>
#include <string>
#include <vector>

#include "rtc_tables.h"

namespace wavelift {
namespace rtc {

inline bool mentions(const std::string &text, const std::string &word) {
  auto in_name = [&](size_t at) { return at < text.size() && (isalnum((unsigned char)text[at]) || text[at] == '_'); };
  for (size_t at = text.find(word); at != text.npos; at = text.find(word, at + 1))
    if (!in_name(at - 1) && !in_name(at + word.size())) return true;
  return false;
}

// A migrated file reaches the support headers by a relative path, and a string has no folder.
inline std::string without_routes(std::string text) {
  for (size_t at; (at = text.find("../wavelift/")) != text.npos;) text.erase(at, 3);
  return text;
}

// Lines that give CUDA's meaning to the names in `text`. The macros follow all the headers.
inline std::string preamble(const std::string &text) {
  std::string includes, macros;
  for (const auto &header : headers)
    if (mentions(text, header.name)) includes += std::string("#include <") + header.name + ">\n";
  for (const auto &name : names) {
    if (!mentions(text, name.cuda)) continue;
    includes += std::string("#include <wavelift/") + name.header + ">\n";
    if (strcmp(name.cuda, name.hip) != 0) macros += std::string("#define ") + name.cuda + " " + name.hip + "\n";
  }
  return includes + macros + "#line 1\n";
}

inline void translate(const std::string &given, std::vector<std::string> &translated) {
  size_t end = given.find_first_of("= ");
  std::string name = given.substr(0, end), value = end == given.npos ? "" : given.substr(end + 1);
  for (const auto &option : options) {
    if (name != option.spelling || (option.value && value != option.value)) continue;
    std::istringstream words(option.replacement);
    for (std::string word; words >> word; translated.push_back(word))
      if (word.find("{}") != word.npos) word.replace(word.find("{}"), 2, value);
    return;
  }
  translated.push_back(given);
}

inline std::vector<const char *> pointers(const std::vector<std::string> &strings) {
  std::vector<const char *> result;
  for (const auto &string : strings) result.push_back(string.c_str());
  return result;
}

}  // namespace rtc
}  // namespace wavelift

inline hiprtcResult waveliftRtcCreateProgram(hiprtcProgram *program, const char *source, const char *name, int count,
                                             const char *const *headers, const char *const *header_names) {
  namespace rtc = wavelift::rtc;
  if (!source || count < 0 || (count > 0 && (!headers || !header_names))) return HIPRTC_ERROR_INVALID_INPUT;
  std::vector<std::string> texts, names;
  std::string everything = source;
  for (const auto &header : rtc::headers) names.push_back(header.name), texts.push_back(header.text);
  for (int i = 0; i < count; i++) {
    // A copy of one of CUDA's headers gives way to its stand-in.
    bool is_replaced = false;
    for (const auto &header : rtc::headers) is_replaced |= strcmp(header.name, header_names[i]) == 0;
    if (is_replaced) continue;
    names.push_back(header_names[i]), texts.push_back(rtc::without_routes(headers[i]));
    everything += "\n" + texts.back();
  }
  std::string text = rtc::preamble(everything) + rtc::without_routes(source);
  return hiprtcCreateProgram(program, text.c_str(), name, int(texts.size()), rtc::pointers(texts).data(),
                             rtc::pointers(names).data());
}

// The code is for the current device, whichever of NVIDIA's architectures is asked for.
inline hiprtcResult waveliftRtcCompileProgram(hiprtcProgram program, int count, const char *const *options) {
  std::vector<std::string> translated;
  for (int i = 0; i < count; i++) wavelift::rtc::translate(options[i], translated);
  return hiprtcCompileProgram(program, int(translated.size()), wavelift::rtc::pointers(translated).data());
}

#endif

#endif
