#pragma once

#include <pybind11/pybind11.h>

namespace kgzl::evidence {

// Adds GraphIndex and RelationProfile to the extension.
void bind(pybind11::module_ module);

struct RelationProfile;
void bind_review(pybind11::class_<RelationProfile>& profile);

}  // namespace kgzl::evidence
