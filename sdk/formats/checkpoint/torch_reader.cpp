#include <algorithm>
#include <functional>
#include <map>
#include <optional>

#include "core/report.h"
#include "formats/checkpoint/pickle.h"
#include "formats/checkpoint/torch.h"
#include "formats/files/input_file.h"

namespace q7 {
namespace {

using pickle::Value;
using Kind = Value::Kind;
using StorageBytes = std::function<std::string_view(std::string_view key)>;

constexpr std::size_t kMaxAxes = 32;

struct Storage {
  std::string_view key;
  ElementType type;
};

/// A persistent id is ("storage", type, key, device, element count).
std::optional<Storage> storage_of(const Value& reference) {
  if (reference.kind != Kind::persistent_id) return std::nullopt;
  const std::vector<Value*>& id = reference.items[0]->items;
  if (id.size() < 5 || id[2]->kind != Kind::string) return std::nullopt;
  const auto* const known =
      std::ranges::find(kStorageTypes, id[1]->text, &decltype(kStorageTypes)::value_type::first);
  if (known == kStorageTypes.end()) return std::nullopt;
  return Storage{id[2]->text, known->second};
}

bool is_tensor(const Value& value) {
  return value.kind == Kind::call && !value.items.empty() &&
         (value.text == "torch._utils._rebuild_tensor_v2" ||
          value.text == "torch._utils._rebuild_tensor");
}

/// Whether every element lies inside a storage of `available` elements.
bool lies_inside(std::int64_t offset, const Dimensions& sizes, const Dimensions& strides,
                 std::int64_t available) {
  if (offset < 0 || offset >= available) return false;
  std::int64_t room = available - 1 - offset;
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    if (sizes[axis] == 1) continue;
    if (strides[axis] < 0 || strides[axis] > room / (sizes[axis] - 1)) return false;
    room -= strides[axis] * (sizes[axis] - 1);
  }
  return true;
}

class StateDictReader {
 public:
  StateDictReader(const std::string& path, StorageBytes storage_bytes)
      : checkpoint_{.file = path}, storage_bytes_(std::move(storage_bytes)) {}

  Checkpoint read(const Value& root) && {
    add_all(*find_state_dict(root));
    if (const Value* state = root.find(kTrainingStateKey);
        state != nullptr && state->kind == Kind::dict)
      add_all(*state);
    if (const Value* arch = root.find("arch"); arch != nullptr && arch->kind == Kind::string)
      checkpoint_.arch = arch->text;
    if (const Value* epoch = root.find("epoch")) checkpoint_.epoch = epoch->integer;
    if (const Value* rounding = root.find(kAverageRoundingKey))
      checkpoint_.avg_pool_rounding = rounding->integer != 0;
    return std::move(checkpoint_);
  }

 private:
  [[nodiscard]] const Value* find_state_dict(const Value& root) const {
    for (const std::string_view key : {"state_dict", "model_state_dict", "model"})
      if (const Value* found = root.find(key); found != nullptr && found->kind == Kind::dict)
        return found;
    if (root.kind == Kind::dict &&
        std::ranges::any_of(root.items, [](const Value* item) { return is_tensor(*item); }))
      return &root;
    refuse(in_file(checkpoint_.file),
           root.kind == Kind::call
               ? fmt::format("it holds a whole `{}`, whose code q7 will not run", root.text)
               : "it holds no `state_dict`",
           "save it with `torch.save({'state_dict': model.state_dict()}, path)`");
  }

  void add_all(const Value& dict) {
    if (dict.items.size() / 2 > kMaxCheckpointEntries)
      refuse(in_file(checkpoint_.file),
             fmt::format("it has more than {} entries", kMaxCheckpointEntries),
             "check that this is the right file");
    for (std::size_t i = 0; i + 1 < dict.items.size(); i += 2)
      if (dict.items[i]->kind == Kind::string)
        add(std::string(dict.items[i]->text), *dict.items[i + 1]);
  }

  void add(std::string key, const Value& value) {
    spend(std::ssize(key));
    Checkpoint::Entry entry{.key = std::move(key)};
    if (is_tensor(value)) {
      read_tensor(value.items[0]->items, entry);
    } else if (value.kind == Kind::integer || value.kind == Kind::real) {
      const double number =
          value.kind == Kind::real ? value.real : static_cast<double>(value.integer);
      entry.array = {ElementType::float64,
                     {},
                     std::string(reinterpret_cast<const char*>(&number), sizeof number)};
    } else {
      entry.opaque =
          value.kind == Kind::call ? fmt::format("a `{:.100}`", value.text) : "a Python value";
    }
    checkpoint_.entries.push_back(std::move(entry));
  }

  /// The arguments are (storage, offset, sizes, strides, ...).
  void read_tensor(const std::vector<Value*>& arguments, Checkpoint::Entry& entry) {
    const std::optional<Storage> storage =
        arguments.size() < 4 ? std::nullopt : storage_of(*arguments[0]);
    if (!storage) {
      entry.opaque = "a tensor of an unusual type";
      return;
    }
    const Dimensions sizes = integers(*arguments[2], entry.key);
    const Dimensions strides = integers(*arguments[3], entry.key);
    const std::optional<std::int64_t> count = element_count(sizes, kMaxFileBytes);
    if (!count || strides.size() != sizes.size() || arguments[1]->kind != Kind::integer)
      fail(entry.key);
    entry.array = {storage->type, sizes};
    if (*count == 0) return;

    const int element = element_size(storage->type);
    const std::string_view bytes = storage_bytes_(storage->key);
    const std::int64_t offset = arguments[1]->integer;
    if (!lies_inside(offset, sizes, strides, std::ssize(bytes) / element)) fail(entry.key);
    spend(*count * element);
    entry.array.bytes = gather_strided(&bytes[offset * element], element, sizes, strides);
  }

  [[nodiscard]] Dimensions integers(const Value& tuple, const std::string& key) const {
    if (tuple.kind != Kind::tuple || tuple.items.size() > kMaxAxes) fail(key);
    Dimensions numbers;
    for (const Value* item : tuple.items) {
      if (item->kind != Kind::integer) fail(key);
      numbers.push_back(item->integer);
    }
    return numbers;
  }

  /// Tensors may share a storage, or repeat its elements, so a small file can claim any amount.
  void spend(std::int64_t bytes) {
    total_bytes_ += bytes;
    if (total_bytes_ > kMaxFileBytes)
      refuse(in_file(checkpoint_.file),
             fmt::format("its tensors take more than {} bytes", kMaxFileBytes),
             "check that this is the right file");
  }

  [[noreturn]] void fail(const std::string& key) const {
    refuse_damaged(checkpoint_.file,
                   fmt::format("the tensor `{}` does not lie inside its storage", key));
  }

  Checkpoint checkpoint_;
  StorageBytes storage_bytes_;
  std::int64_t total_bytes_ = 0;
};

[[noreturn]] void refuse_big_endian(const std::string& path) {
  refuse(in_file(path), "it was saved on a big-endian machine",
         "load and save it again on a little-endian one");
}

}  // namespace

Checkpoint read_torch_zip(ZipReader& archive, const std::string& folder) {
  if (std::ranges::count(archive.names(), folder + "byteorder") > 0 &&
      archive.read(folder + "byteorder") != "little")
    refuse_big_endian(archive.path());
  const std::string pickled = archive.read(folder + "data.pkl");
  pickle::Reader reader(pickled, archive.path());
  std::map<std::string_view, std::string> storages;
  const auto storage_bytes = [&](std::string_view key) -> std::string_view {
    if (!storages.contains(key))
      storages[key] = archive.read(fmt::format("{}data/{}", folder, key));
    return storages[key];
  };
  return StateDictReader(archive.path(), storage_bytes).read(reader.next());
}

// Five pickles: the magic number, a version, facts about the system, the checkpoint, and the keys
// of the storages that follow.
Checkpoint read_torch_legacy(std::string_view bytes, const std::string& path) {
  pickle::Reader reader(bytes, path);
  reader.next();
  reader.next();
  if (const Value* little = reader.next().find("little_endian");
      little != nullptr && little->integer == 0)
    refuse_big_endian(path);
  const Value& root = reader.next();

  // A storage gives its length in elements, whose size only the references to it tell.
  std::map<std::string_view, ElementType> types;
  for (const Value& value : reader.values())
    if (const std::optional<Storage> storage = storage_of(value))
      types[storage->key] = storage->type;
  std::map<std::string_view, std::string_view> storages;
  for (const Value* key : reader.next().items) {
    const auto type = types.find(key->text);
    if (type == types.end())
      refuse(in_file(path), "it has a storage of an unusual type",
             "save it again with PyTorch 1.6 or later");
    const std::uint64_t count = std::min<std::uint64_t>(reader.take_number(8), bytes.size());
    storages[key->text] = reader.take(count * element_size(type->second));
  }
  return StateDictReader(path, [&](std::string_view key) { return storages[key]; }).read(root);
}

}  // namespace q7
