// forms.h: turns a filled-in application form into the words of `sheaf submit`.
//
// A value goes into a word as it is, once, and never makes more words.
#pragma once

#include "base/result.h"
#include "model/portal.h"

namespace sheaf {

// Checks the value, and gives what stands for the field. Error::field is its name.
[[nodiscard]] Result<std::string> word_for(const FormField& field, const std::string& value);

// A word is left out if it has a field that is empty. A file's value is its path among the uploads.
[[nodiscard]] Result<std::vector<std::string>> words_for(
    const Form& form, const std::vector<NamedValue>& values,
    const std::vector<std::string>& more_options = {});

}  // namespace sheaf
