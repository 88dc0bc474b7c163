#pragma once

// Everything that needs no compiled library: mcdrop with the reference back end alone.

#include "mcdrop/backend/reference/reference.hpp"
#include "mcdrop/core/eigen.hpp"
#include "mcdrop/graph/gradient_check.hpp"
#include "mcdrop/import/network.hpp"
#include "mcdrop/io/safetensors.hpp"
#include "mcdrop/mc/calibrate.hpp"
#include "mcdrop/mc/ensemble.hpp"
#include "mcdrop/mc/score.hpp"
#include "mcdrop/models/resnet.hpp"
#include "mcdrop/models/unet.hpp"
#include "mcdrop/nn/attention.hpp"
#include "mcdrop/nn/blocks.hpp"
#include "mcdrop/nn/embedding.hpp"
#include "mcdrop/nn/prelu.hpp"
#include "mcdrop/nn/weights.hpp"
#include "mcdrop/stats/information.hpp"
#include "mcdrop/stats/regression.hpp"
#include "mcdrop/stats/uncertainty.hpp"
#include "mcdrop/train/loss.hpp"
#include "mcdrop/train/train.hpp"
