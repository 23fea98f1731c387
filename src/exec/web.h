// web.h: how a job's URLs are fetched and written.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sheaf::keeper {

// Commands for the node's curl. A file's path must not be a bare "-".
[[nodiscard]] std::vector<std::string> download_command(const std::string& file,
                                                        const std::string& url);
[[nodiscard]] std::vector<std::string> upload_command(const std::string& file,
                                                      const std::string& url);

// That of a file at this path in the folder that the URL names. An empty path gives the URL.
[[nodiscard]] std::string url_beneath(const std::string& url, std::string_view path);
// For a message: without the password or signature that it may hold.
[[nodiscard]] std::string url_in_words(std::string_view url);

}  // namespace sheaf::keeper
