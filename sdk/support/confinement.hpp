// Keeps the files that a model names inside its folder. A model is untrusted, so these throw
// TENON_ERROR_INVALID_MODEL for a name or a link that leads anywhere else.
#pragma once

#include <string>
#include <string_view>

namespace tenon {

/// The name with '/' between its steps.
std::string checked_relative_name(const std::string& name);

/// The path of the file, with no link in it. In a snapshot of the Hugging Face cache, links may
/// also lead to the blobs.
std::string resolve_in_folder(const std::string& folder, const std::string& name);
/// The same for the model's folder. If the model is a link, the folder that holds it counts too.
std::string resolve_beside_model(const std::string& model_path, const std::string& name);

/// Whether Windows takes this step of a path for a drive, a stream, a device or another name.
bool is_special_on_windows(std::string_view step);

}  // namespace tenon
