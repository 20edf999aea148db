// The passes over the data that make an encoding.
#pragma once

#include "supervised/data/corpus.hpp"

namespace knurl::supervised {

/// A part of `find_kinds`. It marks dates, leaves out ids, and finds the columns that order a series.
void survey_texts(Corpus& corpus, Encoding& encoding);

/// Finds the fields, what each holds and its shape, and counts the rows.
[[nodiscard]] Splitter find_kinds(Corpus& corpus, Encoding& encoding);

/// Finds vocabularies and statistics, from the training rows alone.
void fit_statistics(Corpus& corpus, Splitter splitter, Encoding& encoding);

}  // namespace knurl::supervised
