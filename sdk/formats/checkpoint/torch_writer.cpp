#include <algorithm>
#include <bit>

#include "core/affine_tensor.h"
#include "formats/checkpoint/affine_arrays.h"
#include "formats/checkpoint/pickle.h"
#include "formats/checkpoint/torch.h"

namespace q7 {
namespace {

using pickle::Opcode;

class PickleWriter {
 public:
  PickleWriter() { op(Opcode::proto).number(2, 1); }

  PickleWriter& op(Opcode opcode) { return number(static_cast<std::uint8_t>(opcode), 1); }

  PickleWriter& integer(std::int64_t value) {
    if (value == static_cast<std::int32_t>(value)) return op(Opcode::binint).number(value, 4);
    return op(Opcode::long1).number(8, 1).number(value, 8);
  }

  PickleWriter& real(double value) {
    op(Opcode::binfloat);
    for (int shift = 56; shift >= 0; shift -= 8)
      number(std::bit_cast<std::uint64_t>(value) >> shift, 1);
    return *this;
  }

  PickleWriter& string(std::string_view text) {
    op(Opcode::binunicode).number(text.size(), 4);
    bytes_ += text;
    return *this;
  }

  /// `name` is "module.name".
  PickleWriter& global(std::string name) {
    name[name.rfind('.')] = '\n';
    op(Opcode::global);
    bytes_ += name + '\n';
    return *this;
  }

  PickleWriter& tuple(const Dimensions& values) {
    op(Opcode::mark);
    for (const std::int64_t value : values) integer(value);
    return op(Opcode::tuple);
  }

  PickleWriter& empty_ordered_dict() {
    return global("collections.OrderedDict").op(Opcode::empty_tuple).op(Opcode::reduce);
  }

  std::string finish() { return std::move(op(Opcode::stop).bytes_); }

 private:
  PickleWriter& number(std::uint64_t value, int bytes) {
    bytes_.append(reinterpret_cast<const char*>(&value), bytes);
    return *this;
  }

  std::string bytes_;
};

/// Empty if PyTorch has no such storage.
template <class Table, class Type>
std::string_view storage_name(const Table& table, Type type) {
  const auto found = std::ranges::find(table, type, &Table::value_type::second);
  return found == table.end() ? "" : found->first;
}

class TensorWriter {
 public:
  TensorWriter(PickleWriter& pickle, ZipWriter& archive) : pickle_(pickle), archive_(archive) {}

  void write(const Checkpoint::Entry& entry) {
    pickle_.string(entry.key);
    entry.quantizer ? write_affine(entry.array, *entry.quantizer) : write_plain(entry.array);
  }

 private:
  void write_plain(Array array) {
    if (storage_name(kStorageTypes, array.type).empty())
      array = Array::of_floats(array.dimensions, array.floats());
    const std::string_view storage = storage_name(kStorageTypes, array.type);
    begin("torch._utils._rebuild_tensor_v2", storage, std::move(array));
    end();
  }

  void write_affine(Array array, const affine::Quantizer& quantizer) {
    if (quantizer.type == affine::Type::quint4x2) {
      // PyTorch reserves a byte for a row's odd value, although it does not pad rows.
      const std::size_t row = array.dimensions.empty() ? 1 : array.dimensions.back();
      const std::size_t spare = row % 2 == 0 ? 0 : array.size() / row;
      array.bytes = affine::pack_nibbles(array.bytes + std::string(spare, '\0'));
    }
    begin("torch._utils._rebuild_qtensor", storage_name(kAffineStorageTypes, quantizer.type),
          std::move(array));
    pickle_.op(Opcode::mark);
    if (quantizer.axis) {
      pickle_.global("torch.per_channel_affine");
      write_plain(stored_scales(quantizer));
      write_plain(stored_zero_points(quantizer));
      pickle_.integer(*quantizer.axis);
    } else {
      pickle_.global("torch.per_tensor_affine").real(quantizer.scales[0]);
      pickle_.integer(static_cast<std::int64_t>(quantizer.zero_points[0]));
    }
    pickle_.op(Opcode::tuple);
    end();
  }

  /// The call's first arguments: storage, offset, sizes and strides.
  void begin(const char* function, std::string_view storage, Array array) {
    Dimensions strides(array.dimensions.size(), 1);
    for (std::size_t axis = strides.size(); axis-- > 1;)
      strides[axis - 1] = strides[axis] * array.dimensions[axis];
    const std::string key = std::to_string(storages_++);
    pickle_.global(function).op(Opcode::mark);
    pickle_.op(Opcode::mark).string("storage").global(std::string(storage)).string(key);
    pickle_.string("cpu").integer(static_cast<std::int64_t>(array.size()));
    pickle_.op(Opcode::tuple).op(Opcode::binpersid);
    pickle_.integer(0).tuple(array.dimensions).tuple(strides);
    archive_.add("archive/data/" + key, std::move(array.bytes));
  }

  void end() {
    pickle_.op(Opcode::newfalse).empty_ordered_dict().op(Opcode::tuple).op(Opcode::reduce);
  }

  PickleWriter& pickle_;
  ZipWriter& archive_;
  int storages_ = 0;
};

}  // namespace

void write_torch_zip(const Checkpoint& checkpoint, const std::string& target, OutputFiles& files) {
  ZipWriter archive(files.stage(target), target);
  PickleWriter pickle;
  pickle.op(Opcode::empty_dict).op(Opcode::mark).string("epoch").integer(checkpoint.epoch);
  if (!checkpoint.arch.empty()) pickle.string("arch").string(checkpoint.arch);
  if (checkpoint.avg_pool_rounding) pickle.string(kAverageRoundingKey).op(Opcode::newtrue);

  // The optimiser's state stands apart, so that a model can load the state dict as it is.
  TensorWriter tensors(pickle, archive);
  for (const bool training_state : {false, true}) {
    if (training_state &&
        std::ranges::none_of(checkpoint.entries, &Checkpoint::Entry::is_training_state))
      break;
    pickle.string(training_state ? kTrainingStateKey : "state_dict")
        .empty_ordered_dict()
        .op(Opcode::mark);
    for (const Checkpoint::Entry& entry : checkpoint.entries)
      if (entry.opaque.empty() && entry.is_training_state() == training_state) tensors.write(entry);
    pickle.op(Opcode::setitems);
  }
  archive.add("archive/data.pkl", pickle.op(Opcode::setitems).finish());
  archive.add("archive/byteorder", "little");
  archive.add("archive/version", "3\n");
  archive.close();
}

}  // namespace q7
