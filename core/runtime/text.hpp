#pragma once

#include "sdk/support/suggestion.hpp"
#include "sdk/support/text.hpp"
