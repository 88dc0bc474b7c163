#pragma once

// Brain metabolites with their uncertainty (Lee and Kim, ISMRM abstract 2014): read, simulate, train, quantify.

#include "mcdrop/mrs/basis_simulation.hpp"
#include "mcdrop/mrs/degradation.hpp"
#include "mcdrop/mrs/evaluate.hpp"
#include "mcdrop/mrs/formats/lcmodel_basis.hpp"
#include "mcdrop/mrs/formats/read.hpp"
#include "mcdrop/mrs/model_choice.hpp"
#include "mcdrop/mrs/model_file.hpp"
#include "mcdrop/mrs/quantify.hpp"
#include "mcdrop/mrs/simulator.hpp"
#include "mcdrop/mrs/study/find.hpp"
#include "mcdrop/mrs/training.hpp"
#include "mcdrop/mrs/tuning.hpp"
