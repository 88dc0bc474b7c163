#include "mri/fixtures.hpp"
#include "support/tensors.hpp"

namespace mcdrop::mri::test {

TEST_CASE("a model file gives back the weights and the record, and a plain state dict the weights") {
  const Scratch scratch;
  Model<> model = small_model(3);
  model.training = TrainingRecord{{.epochs = 7, .dropout = 0.25, .channels = 8, .depth = 3, .seed = 9}, 4, 100, 1};
  save_model(scratch / "ours.safetensors", model);
  write_safetensors(scratch / "plain.safetensors", {state(model.members[0]).tensors, {{"format", "pt"}}});

  const Model<> ours = load_model(scratch / "ours.safetensors"), plain = load_model(scratch / "plain.safetensors");
  CHECK(ours.training == model.training);
  CHECK(ours.members[0].options().dropout == 0.25);
  CHECK_FALSE(plain.training);
  CHECK(encode_safetensors(state(ours.members[0])) == encode_safetensors(state(model.members[0])));
  CHECK(encode_safetensors(state(plain.members[0])) == encode_safetensors(state(model.members[0])));
}

TEST_CASE("an ensemble is stored as version 2 with all its members, and a single network still as version 1") {
  const Scratch scratch;
  for (const Index members : {1, 3}) {
    Model<> model = small_model(2, members);
    model.training = TrainingRecord{{.channels = 8, .depth = 2, .members = members}};
    save_model(scratch / "model", model);
    CHECK(read_safetensors(scratch / "model").entry("format_version") == (members == 1 ? "1" : "2"));
    const Model<> loaded = load_model(scratch / "model");
    CHECK(loaded.training == model.training);
    CHECK(encode_safetensors(state(loaded.members.at(members - 1))) == encode_safetensors(state(model.members.back())));
  }
  Archive archive = read_safetensors(scratch / "model");
  archive.tensors.erase("members.2.conv.layers.0.bias");
  write_safetensors(scratch / "model", archive);
  check_refused(load_model<>, scratch / "model", "members.2.conv.layers.0.bias: missing");
}

TEST_CASE("a stored model of format version 1 opens whole, and computes what PyTorch does with it") {
  const Model<> model = load_model(MCDROP_TESTS "/mri/models/version-1.safetensors");
  CHECK(model.training == TrainingRecord{{.epochs = 3, .channels = 2, .depth = 1}, 1, 25, 0});
  Tensor<float> x({1, 1, 4, 4});
  for (Index i = 0; i < x.size(); ++i) x[i] = std::sin(static_cast<float>(i));
  const Tensor<double> expected(
      x.shape(), {-0.444724, -0.442338, -0.399140, 0.067924, -0.285498, -0.186113, 0.078463, 0.617042, -0.444724,
                  -0.444724, -0.256439, -0.256693, -0.303682, -0.444724, -0.444724, -0.264998});
  CHECK(mcdrop::test::relative_error(evaluate(model.members[0], x), expected) < 1e-4);
}

TEST_CASE("a stored ensemble of format version 2 opens whole") {
  const std::filesystem::path path = MCDROP_TESTS "/mri/models/version-2.safetensors";
  const Model<> model = load_model(path);
  CHECK(model.training == TrainingRecord{{.epochs = 3, .channels = 2, .depth = 1, .members = 2}, 1, 6, 0});
  CHECK(encode_safetensors(state(model)) == encode_safetensors({read_safetensors(path).tensors, {}}));
}

TEST_CASE("fastMRI's later U-Net is recognised under Lightning's prefix, and maps") {
  const Scratch scratch;
  const Model<> later =
      untrained_model({.channels = 4, .depth = 2, .dropout = 0, .kind = UNetKind::transposing}, 1, Random(1));
  write_safetensors(scratch / "later.safetensors", state(later.members[0], "unet."));
  const Model<> loaded = load_model(scratch / "later.safetensors");
  CHECK(loaded.members[0].options().kind == UNetKind::transposing);
  CHECK(encode_safetensors(state(loaded.members[0])) == encode_safetensors(state(later.members[0])));
  const Maps maps = map_scan(loaded, phantom(13, 10, 1), {.sampling = {.passes = 4, .dropout = 0.5, .threads = 1}});
  CHECK(std::ranges::max(maps.sd.plane(0)) > 1);
}

TEST_CASE("a model that does not fit is refused with its name and the cause") {
  const Scratch scratch;
  save_model(scratch / "good.safetensors", small_model());
  const auto refused = [&](const char* cause, const auto& damage) {
    Archive archive = read_safetensors(scratch / "good.safetensors");
    damage(archive);
    write_safetensors(scratch / "bad.safetensors", archive);
    check_refused(load_model<>, scratch / "bad.safetensors", cause);
  };
  refused("format version 1 to 2, got 3", [](Archive& a) { a.metadata["format_version"] = "3"; });
  refused("of the kind 'mrs'", [](Archive& a) { a.metadata["method"] = "mrs"; });
  refused("preprocessing", [](Archive& a) { a.metadata["preprocessing"] = "{}"; });
  refused("damaged", [](Archive& a) { a.metadata["training"] = "{"; });
  refused("conv.layers.0.bias", [](Archive& a) { a.tensors.erase("conv.layers.0.bias"); });
  refused("its keys imply", [](Archive& a) {
    a.tensors["down_sample_layers.0.layers.0.weight"] = Tensor<float>({1024, 1, 3, 3});
  });
  refused("U-Net", [](Archive& a) { a.tensors.clear(); });
  refused("1 output channel", [](Archive& a) { a.tensors["conv2.2.weight"] = Tensor<float>({2, 2, 1, 1}); });
}

}  // namespace mcdrop::mri::test
