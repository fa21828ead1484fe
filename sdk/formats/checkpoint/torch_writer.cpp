#include <algorithm>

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

const std::pair<std::string_view, ElementType>* storage_type(ElementType type) {
  return std::ranges::find(kStorageTypes, type, &decltype(kStorageTypes)::value_type::second);
}

void write_tensor(const Array& array, const std::string& storage_key, PickleWriter& pickle) {
  Dimensions strides(array.dimensions.size(), 1);
  for (std::size_t axis = strides.size(); axis-- > 1;)
    strides[axis - 1] = strides[axis] * array.dimensions[axis];
  pickle.global("torch._utils._rebuild_tensor_v2").op(Opcode::mark);
  pickle.op(Opcode::mark)
      .string("storage")
      .global(std::string(storage_type(array.type)->first))
      .string(storage_key);
  pickle.string("cpu")
      .integer(static_cast<std::int64_t>(array.size()))
      .op(Opcode::tuple)
      .op(Opcode::binpersid);
  pickle.integer(0)
      .tuple(array.dimensions)
      .tuple(strides)
      .op(Opcode::newfalse)
      .empty_ordered_dict();
  pickle.op(Opcode::tuple).op(Opcode::reduce);
}

void write_entry(const Checkpoint::Entry& entry, const std::string& storage_key,
                 PickleWriter& pickle, ZipWriter& archive) {
  const bool has_storage_type = storage_type(entry.array.type) != kStorageTypes.end();
  Array array = has_storage_type ? entry.array
                                 : Array::of_floats(entry.array.dimensions, entry.array.floats());
  write_tensor(array, storage_key, pickle.string(entry.key));
  archive.add("archive/data/" + storage_key, std::move(array.bytes));
}

}  // namespace

void write_torch_zip(const Checkpoint& checkpoint, const std::string& target, OutputFiles& files) {
  ZipWriter archive(files.stage(target), target);
  PickleWriter pickle;
  pickle.op(Opcode::empty_dict).op(Opcode::mark).string("epoch").integer(checkpoint.epoch);
  if (!checkpoint.arch.empty()) pickle.string("arch").string(checkpoint.arch);
  if (checkpoint.avg_pool_rounding) pickle.string(kAverageRoundingKey).op(Opcode::newtrue);

  // The optimiser's state stands apart, so that a model can load the state dict as it is.
  int storages = 0;
  for (const bool training_state : {false, true}) {
    if (training_state &&
        std::ranges::none_of(checkpoint.entries, &Checkpoint::Entry::is_training_state))
      break;
    pickle.string(training_state ? kTrainingStateKey : "state_dict")
        .empty_ordered_dict()
        .op(Opcode::mark);
    for (const Checkpoint::Entry& entry : checkpoint.entries)
      if (entry.opaque.empty() && entry.is_training_state() == training_state)
        write_entry(entry, std::to_string(storages++), pickle, archive);
    pickle.op(Opcode::setitems);
  }
  archive.add("archive/data.pkl", pickle.op(Opcode::setitems).finish());
  archive.add("archive/byteorder", "little");
  archive.add("archive/version", "3\n");
  archive.close();
}

}  // namespace q7
