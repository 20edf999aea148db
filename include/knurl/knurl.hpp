// Knurl's C++ library. docs/library.md says what is public and will keep working.
#pragma once

#include "knurl/agents/agent.hpp"
#include "knurl/runners/experiment.hpp"
#include "knurl/runners/hook.hpp"
#include "knurl/runners/run.hpp"
#include "knurl/runners/safetensors.hpp"
