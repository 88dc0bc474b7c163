#pragma once

#include <string>
#include <vector>

#include "mcdrop/io/imaging/nifti.hpp"
#include "mrs/quantify/facts.hpp"
#include "mrs/quantify/run_settings.hpp"
#include "mrs/quantify/spectrum_page.hpp"

namespace mcdrop::mrs::tool {

/// Quantifies one spectrum, and stores its page and its rows.
inline void quantify_voxel(const SpectrumInput& input, RunSettings& run, tools::ResultsFolder& folder,
                           const tools::Console& console) {
  const StudyEntry& entry = input.entry;
  const std::string file = entry.spectrum.front().string();
  tools::Claim claim = run.claim_of(input);
  const auto explained = [&](const auto& work) { return asking_for_settings([&] { return naming(file, work); }); };
  const Measurement scans = explained([&] {
    try {
      return read_measurement(entry, run.arguments.study.supplied);
    } catch (const Error&) {
      // A wrong option or another file's fault leaves a spectrum's earlier result as good as it was.
      if (is_damaged(entry.spectrum, run.arguments.study.supplied)) folder.withdraw(claim);
      throw;
    }
  });
  const Fid& spectrum = scans.spectrum;
  warn_of_unused(run.arguments.study.supplied, spectrum.acquisition, file, console);

  // The letter keeps a spreadsheet from reading the hash as a number.
  claim.content = 's' + digest(bytes_of(std::span(spectrum.samples.data(), spectrum.samples.size())));
  const bool placed = !entry.tissue_maps.empty() || !entry.anatomy.empty();
  claim.files = {input.name + ".html"};
  if (run.arguments.curves) claim.files.push_back(input.name + ".curves.csv");
  if (placed) claim.files.push_back(input.name + ".voxel.nii.gz");
  folder.check(claim);

  std::vector<PlacedImage> images;
  std::string setting, fitting;
  const Quantification result = explained([&] {
    if (placed) required_voxel(spectrum.acquisition);
    const auto tissue = find_tissue(entry, spectrum.acquisition, images);
    QuantifyOptions options = run.options_for(spectrum.acquisition, scans.water.has_value(), tissue);
    options.water = scans.water;
    options.eddy_water = scans.eddy_water;
    Quantification found =
        run.arguments.models.is_given() ? quantify(*options.network, spectrum, options) : quantify(spectrum, options);
    fitting = describe_fitting(found, options);
    setting = "Estimated by " + fitting + '.';
    if (const Model* model = options.network) {
      setting += text(" The network is model ", model->hash, " for ", describe(model->info.coverage), "; ",
                      options.passes, " passes, seed ", options.seed, '.');
    }
    found.notes.insert(found.notes.begin(), scans.notes.begin(), scans.notes.end());
    return found;
  });
  for (const std::string& note : result.notes) console.warn(file, ": ", note);

  std::vector<Columns> rows;
  rows.reserve(result.estimates.size());
  for (const Estimate& estimate : result.estimates) rows.push_back(row_of(input, claim.content, result, estimate));
  const Kept kept{table_of(rows), reported_facts(scans, result, fitting, !entry.tissue_maps.empty())};
  folder.store(claim, encode(kept), [&](std::size_t i, PendingFile& out) {
    if (i == 0)
      return out.write(
          spectrum_page(input.name, result, describe_scans(scans) + setting, input.water_name, images, scans.drift));
    if (i == 1 && run.arguments.curves) return out.write(curves_table(result));
    imaging::write_nifti(out, images.front().mask_of(*spectrum.acquisition.voxel), "mcdrop: the voxel of a spectrum");
  });
  console.say("Wrote ", (folder.path() / claim.files[0]).string(), ": SNR ", tools::decimals(result.quality.snr, 0),
              ", linewidth ", tools::decimals(result.quality.linewidth_hz, 1), " Hz",
              entry.water.empty() ? "" : ", water " + entry.water.front().string());
  if (run.has_one_input) console.say(estimates_text(result));
}

}  // namespace mcdrop::mrs::tool
