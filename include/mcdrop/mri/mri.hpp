#pragma once

// Bayesian deep auto-encoding of MRI (Leynes, Rajagopal, Pedoia and Larson, ISMRM 2020): read, train, map, write.

#include "mcdrop/mri/formats/read.hpp"
#include "mcdrop/mri/map/mapping.hpp"
#include "mcdrop/mri/map/outliers.hpp"
#include "mcdrop/mri/model/training.hpp"
