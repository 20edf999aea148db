// The passes over the data that make an encoding.
#pragma once

#include "supervised/data/corpus.hpp"

namespace knurl::supervised {

/// Finds the fields, what each holds and its shape, and counts the rows.
[[nodiscard]] Splitter find_kinds(Corpus& corpus, Encoding& encoding);

/// Finds vocabularies and statistics, from the training rows alone.
void fit_statistics(Corpus& corpus, Splitter splitter, Encoding& encoding);

}  // namespace knurl::supervised
