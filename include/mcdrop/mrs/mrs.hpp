#pragma once

// Brain metabolites with their uncertainty (Lee and Kim, ISMRM abstract 2014): read, simulate, train, quantify.

#include "mcdrop/mrs/basis/simulation.hpp"
#include "mcdrop/mrs/evaluate/degradation.hpp"
#include "mcdrop/mrs/evaluate/evaluate.hpp"
#include "mcdrop/mrs/fit/background.hpp"
#include "mcdrop/mrs/formats/lcmodel_basis.hpp"
#include "mcdrop/mrs/formats/lcmodel_raw.hpp"
#include "mcdrop/mrs/formats/read.hpp"
#include "mcdrop/mrs/network/tuning.hpp"
#include "mcdrop/mrs/prepare/coils.hpp"
#include "mcdrop/mrs/prepare/transients.hpp"
#include "mcdrop/mrs/quantify/columns.hpp"
#include "mcdrop/mrs/quantify/maps.hpp"
#include "mcdrop/mrs/quantify/model_choice.hpp"
#include "mcdrop/mrs/quantify/model_file.hpp"
#include "mcdrop/mrs/quantify/quantify.hpp"
#include "mcdrop/mrs/quantify/training.hpp"
#include "mcdrop/mrs/simulate/simulator.hpp"
#include "mcdrop/mrs/study/find.hpp"
#include "mcdrop/mrs/study/grid_mask.hpp"
#include "mcdrop/mrs/study/tissue_maps.hpp"
